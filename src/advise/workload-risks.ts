import { DAEMON_SETS } from "../api/core/kinds.ts";
import type { PodSpec } from "../api/core/pod.ts";
import { CAPACITY_TYPE_LABEL } from "../api/names.ts";
import type { Hold } from "../decide/disrupt/hold.ts";
import { daemonSetsOn } from "../decide/fit/daemons.ts";
import { listingsOf } from "../decide/pack/listings.ts";
import { launchLabels } from "../decide/pack/sites.ts";
import { describeObject, ofKind } from "../manifests/kinds.ts";
import type { NodePool } from "../model/node-pool.ts";
import type { Pod } from "../model/pod.ts";
import type { Snapshot } from "../model/snapshot.ts";
import { describeTaint, tolerates } from "../model/taints.ts";
import type { Risk } from "./result.ts";
import { describeSubject, type Subject } from "./subjects.ts";
import { onSpot, refusedBy, type Setting, SPOT_TAINT } from "./trials.ts";
import type { Judged } from "./verdicts.ts";

export function budgetRisks(blocked: ReadonlyMap<Subject, Hold>): Risk[] {
  return [...blocked].map(([subject, { problem, fix = "" }]) => ({
    rule: "BlockingBudget",
    object: describeSubject(subject),
    problem: `${problem}, even when all pods are ready. No upgrade or expiry can drain its node.`,
    fix,
  }));
}

function noRequests(object: string, { shape }: Pod): Risk | undefined {
  const missing = [!shape.requests.cpu && "CPU", !shape.requests.memory && "memory"].filter(Boolean);
  if (missing.length === 0) return undefined;
  return {
    rule: "NoRequests",
    object,
    problem: `Its pods request no ${missing.join(" and no ")}. Nodes are sized by requests, so none is set aside for them.`,
    fix: "Set resources.requests, or give the namespace a LimitRange.",
  };
}

function followsLatest(object: string, { containers, initContainers = [] }: PodSpec): Risk | undefined {
  const floats = (image: string): boolean => !image.includes("@") && /(^|\/)[^/:]+(:latest)?$/.test(image);
  const image = [...containers, ...initContainers].find((container) => floats(container.image ?? ""))?.image;
  if (!image) return undefined;
  return {
    rule: "ImageFollowsLatest",
    object,
    problem: `Its image ${image} follows latest, so a pod that moves to a new node may come back as another version.`,
    fix: "Name a version or a digest.",
  };
}

function spotExposure(subjects: readonly Judged[], pools: readonly NodePool[], snapshot: Snapshot): Risk[] {
  const careful = subjects.filter(({ verdict }) => verdict !== "MoveFirst");
  const safe = refusedBy(pools, careful, ({ sample }) => onSpot(sample), snapshot);
  return careful
    .filter((subject) => !safe.has(subject))
    .map((subject) => ({
      rule: "ExposedToSpot",
      object: describeSubject(subject),
      problem: "It should not run on spot, and nothing keeps it off a NodePool's spot nodes.",
      fix: `Taint those NodePools, or give it a required node affinity of ${CAPACITY_TYPE_LABEL} NotIn [spot].`,
    }));
}

/** DaemonSets that would run on the new spot nodes but for their taint. */
function absentDaemons(added: readonly NodePool[], { daemonSets, settings }: Snapshot): Risk[] {
  const wanted = added.flatMap((pool) => {
    const taints = pool.taints.filter(({ key }) => key !== SPOT_TAINT.key);
    const [listing] = taints.length < pool.taints.length ? listingsOf(pool, settings).listings : [];
    return listing ? daemonSetsOn(daemonSets, { labels: launchLabels(pool, listing.choice, {}), taints }) : [];
  });
  return [...new Set(wanted)]
    .filter(({ pod }) => !tolerates(pod.shape.tolerations, SPOT_TAINT))
    .map(({ id }) => ({
      rule: "DaemonSetMissesSpot",
      object: `DaemonSet/${id}`,
      problem: "It would not run on the spot nodes that this advice adds.",
      fix: `Let it tolerate ${describeTaint(SPOT_TAINT)}.`,
    }));
}

/** `pools` are the input's and the new ones. */
export function workloadRisks(
  subjects: readonly Judged[],
  pools: readonly NodePool[],
  { objects, snapshot }: Setting,
): Risk[] {
  const added = pools.filter((pool) => !snapshot.nodePools.includes(pool));
  return [
    ...spotExposure(subjects, pools, snapshot),
    ...absentDaemons(added, snapshot),
    // A template has not been through admission, which may yet give it requests.
    ...subjects.flatMap(
      (subject) => (subject.pods.length > 0 && noRequests(describeSubject(subject), subject.sample)) || [],
    ),
    ...snapshot.daemonSets.flatMap(({ id, pod }) => noRequests(`DaemonSet/${id}`, pod) ?? []),
    ...subjects.flatMap((subject) => followsLatest(describeSubject(subject), subject.template.spec) ?? []),
    ...ofKind(DAEMON_SETS, objects).flatMap((set) => followsLatest(describeObject(set), set.spec.template.spec) ?? []),
  ];
}
