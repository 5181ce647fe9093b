import { type Boot, UserDataError } from "./boot.ts";
import { formatOf } from "./format.ts";
import { kubeletFlags } from "./kubelet-flags.ts";

const SCRIPT = String.raw`"$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1"`;
const TAG = /<\/?powershell>/i;

/** PowerShell also ends a string at a typographic quote. */
function quoted(text: string): string {
  return `'${text.replace(/['\u2018-\u201b]/g, "$&$&")}'`;
}

function ownScript(own: string): string {
  const format = formatOf(own);
  if (format !== "PowerShell" && format !== "Text")
    throw new UserDataError(`is ${format}, but Windows takes PowerShell`);
  return own
    .trim()
    .replace(/^<powershell>([\s\S]*)<\/powershell>$/i, "$1")
    .trim();
}

export function powerShellUserData(boot: Boot): string {
  const { cluster, kubelet, own } = boot;
  const parameters = {
    EKSClusterName: cluster.name,
    APIServerEndpoint: cluster.endpoint,
    Base64ClusterCA: cluster.caBundle,
    KubeletExtraArgs: kubeletFlags(boot).join(" "),
    DNSClusterIP: kubelet.clusterDNS?.[0],
  };
  const words = Object.entries(parameters).flatMap(([name, value]) => (value ? [`-${name} ${quoted(value)}`] : []));
  const script = `${ownScript(own)}\n& ${SCRIPT} ${words.join(" ")}`.trimStart();
  if (TAG.test(script))
    throw new UserDataError("must be one PowerShell script, with nothing outside its <powershell> tags");
  return `<powershell>\n${script}\n</powershell>\n`;
}
