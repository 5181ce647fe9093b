import { type Command, InvalidArgumentError } from "commander";
import { InputError } from "../manifests/input-error.ts";
import { print, terminalLayout, warn } from "./output.ts";
import { addPlanOptions, type PlanOptions } from "./plan.ts";

interface Subject {
  readonly kind: "pod" | "node";
  /** For a pod, `namespace/name`. */
  readonly name: string;
}

const EXAMPLES = `
Examples:
  tenon explain pod/shop/search-0 -f examples/shop
  tenon explain node/ip-10-0-1-5.ec2.internal --from-cluster`;

function parseSubject(text: string): Subject {
  const [, namespace = "default", pod] = /^(?:pods?|po)\/(?:([^/]+)\/)?([^/]+)$/i.exec(text) ?? [];
  if (pod) return { kind: "pod", name: `${namespace}/${pod}` };
  const [, node] = /^(?:nodes?|no|nodeclaims?)\/([^/]+)$/i.exec(text) ?? [];
  if (node) return { kind: "node", name: node };
  throw new InvalidArgumentError("Give pod/NAMESPACE/NAME or node/NAME.");
}

async function notFound({ kind, name }: Subject, known: readonly string[]): Promise<InputError> {
  const { closestWord } = await import("../api/schema/spelling.ts");
  const last = (id: string): string => id.slice(id.indexOf("/") + 1);
  const meant =
    known.find((id) => last(id) === last(name)) ??
    closestWord(name, known) ??
    known.find((id) => last(id).startsWith(last(name)));
  const message = `the input has no ${kind === "pod" ? "pending pod, and no pod on a node, named" : "node"} ${name}`;
  return new InputError({ message, fix: meant && `Did you mean ${kind}/${meant}?` });
}

async function explain(subject: Subject, options: PlanOptions): Promise<void> {
  const [{ planOn, readInputs }, { warningsOf }, { allPods, explainNode, explainPod }, text] = await Promise.all([
    import("./inputs.ts"),
    import("../report/plan-view.ts"),
    import("../report/explain-view.ts"),
    import("../report/explain-text.ts"),
  ]);
  const planned = planOn(await readInputs(options), options.settle);
  const layout = terminalLayout(options.all);
  warn(warningsOf(planned), options.all);
  if (subject.kind === "pod") {
    const pod = explainPod(planned, subject.name);
    if (!pod)
      throw await notFound(
        subject,
        allPods(planned).map(({ id }) => id),
      );
    return print(
      options,
      () => pod,
      () => text.podText(pod, layout),
    );
  }
  const node = explainNode(planned, subject.name);
  if (!node)
    throw await notFound(
      subject,
      [...planned.snapshot.nodes, ...planned.plan.launches].map(({ name }) => name),
    );
  return print(
    options,
    () => node,
    () => text.nodeText(node, layout),
  );
}

export function register(program: Command): void {
  const command = program
    .command("explain")
    .description("say why a pod is pending, or why a node stays")
    .usage("<subject> [options]")
    .argument("<subject>", "pod/NAMESPACE/NAME or node/NAME", parseSubject);
  addPlanOptions(command).addHelpText("after", EXAMPLES).action(explain);
}
