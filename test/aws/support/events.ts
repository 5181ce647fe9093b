// Events as EventBridge delivers them.
export const SPOT_WARNING = "EC2 Spot Instance Interruption Warning";

export function ec2Event(type, instanceId, detail = {}) {
  return { version: "0", source: "aws.ec2", "detail-type": type, detail: { "instance-id": instanceId, ...detail } };
}

export function healthEvent(instanceId, eventTypeCategory) {
  const detail = { service: "EC2", eventTypeCategory, affectedEntities: [{ entityValue: instanceId }] };
  return { version: "0", source: "aws.health", "detail-type": "AWS Health Event", detail };
}
