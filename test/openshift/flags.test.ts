import { Command } from "commander";
import { expect, test } from "vitest";
import { checkRosaFlags, managementEndpoint } from "../../src/cli/run-hosted.ts";
import { addRunOptions } from "../../src/cli/run-options.ts";

test.each([
  ["--management-kubeconfig=m", "needs --hosted-cluster"],
  ["--hosted-cluster=clusters/shop", "needs --kubeconfig"],
  ["--hosted-cluster=clusters/shop --profile=eks", "does not go with"],
  ["--hosted-cluster=clusters/my.shop --leader-election-namespace=shared", "clusters-my-shop"],
  ["--profile=rosa", "Add --hosted-cluster, or --dry-run"],
])("tenon run %s is refused", (flags, problem) => {
  const options = addRunOptions(new Command())
    .parse(["--cloud=aws", ...flags.split(" ")], { from: "user" })
    .opts();
  expect(() => [checkRosaFlags(options), managementEndpoint(options)]).toThrow(problem);
});
