import { EC2_NODE_CLASSES } from "../../api/ec2-node-class.ts";
import { groupOf, type Kind } from "../../api/kind.ts";
import { ADMISSION_BINDINGS, ADMISSION_POLICIES, SELF_REVIEWS } from "../../api/openshift.ts";
import { OPENSHIFT_NODE_CLASSES } from "../../api/openshift-node-class.ts";
import type { Context } from "../../control/context.ts";
import { workQueue } from "../../control/watch.ts";
import type { Cluster } from "../../kube/cluster.ts";
import { unlessAborted } from "../../runtime/signals.ts";
import { ensure } from "../ensure.ts";
import { DEFAULT_CLASS, DERIVED_LABEL } from "./convert.ts";

export const POLICY_NAME = "node-classes.tenon.sh";
/** AutoNode's operator, which must be able to take the classes back. */
const OPERATOR_USER = "system:hosted-cluster-config";
const KEEPS_SPEC = "(request.operation == 'UPDATE' && object.spec == oldObject.spec)";
const DELETES_FOREIGN = `(request.operation == 'DELETE' && !(has(oldObject.metadata.labels) && '${DERIVED_LABEL}' in oldObject.metadata.labels))`;

function ruleFor({ apiVersion, plural }: Kind): object {
  const operations = ["CREATE", "UPDATE", "DELETE"];
  return { apiGroups: [groupOf(apiVersion)], apiVersions: ["*"], operations, resources: [plural], scope: "*" };
}

function policyFor(user: string): object {
  const writers = JSON.stringify([...new Set([user, OPERATOR_USER])]);
  return {
    failurePolicy: "Fail",
    matchConstraints: { resourceRules: [OPENSHIFT_NODE_CLASSES, EC2_NODE_CLASSES].map(ruleFor) },
    matchConditions: [{ name: "not-the-controller", expression: `!(request.userInfo.username in ${writers})` }],
    validations: [
      {
        // A request to delete a collection has no name.
        expression: `request.kind.kind != '${OPENSHIFT_NODE_CLASSES.kind}' || (request.operation == 'DELETE' ? oldObject : object).metadata.name != '${DEFAULT_CLASS}' || ${KEEPS_SPEC}`,
        message:
          "The class default cannot be created, changed or deleted. Create an OpenshiftEC2NodeClass of another name, and point your NodePool's nodeClassRef at that name.",
        reason: "Forbidden",
      },
      {
        expression: `request.kind.kind != '${EC2_NODE_CLASSES.kind}' || ${KEEPS_SPEC} || ${DELETES_FOREIGN}`,
        message:
          "EC2NodeClasses are generated on this cluster. Create, change or delete the OpenshiftEC2NodeClass of the same name instead.",
        reason: "Forbidden",
      },
    ],
  };
}

async function ownUser(cluster: Cluster): Promise<string> {
  const { apiVersion, kind } = SELF_REVIEWS;
  const review = await cluster.create(SELF_REVIEWS, { apiVersion, kind, metadata: { name: "tenon" } });
  const user = review.status?.userInfo?.username;
  if (!user) throw new Error("the guest's API server does not say which user Tenon is");
  return user;
}

/** Has the guest's API server refuse changes to the class `default` and to the generated EC2NodeClasses. */
export async function keepAdmissionPolicy(context: Context): Promise<void> {
  const { cluster, signal } = context;
  const metadata = { name: POLICY_NAME };
  const scope = { fieldSelector: `metadata.name=${POLICY_NAME}` };
  const [policies, bindings] = [cluster.cache(ADMISSION_POLICIES, scope), cluster.cache(ADMISSION_BINDINGS, scope)];
  await unlessAborted(Promise.all([policies.synced, bindings.synced]), signal);
  let user: string | undefined;

  async function reconcile(): Promise<undefined> {
    user ??= await ownUser(cluster);
    await ensure(cluster, ADMISSION_POLICIES, policies.get(metadata), { metadata, spec: policyFor(user) });
    const spec = { policyName: POLICY_NAME, validationActions: ["Deny"] };
    await ensure(cluster, ADMISSION_BINDINGS, bindings.get(metadata), { metadata, spec }, "spec");
  }

  const queue = workQueue(context, { name: "admission-policy", reconcile });
  const check = (): void => queue.add("policy");
  for (const cache of [policies, bindings]) signal.addEventListener("abort", cache.listen(check), { once: true });
  check();
  await queue.done;
}
