import fc from "fast-check";
import { expect, test } from "vitest";
import { UserDataError } from "../../src/cloud/aws/user-data/boot.ts";
import { joinParts, mediaTypeOf, partsOf, textPart } from "../../src/cloud/aws/user-data/mime.ts";
import { renderUserData } from "../../src/cloud/aws/user-data/render.ts";
import { check, damaged, soup, unlessRefused } from "./support.ts";

const PIECES = [
  "\n",
  "\n\n",
  " ",
  "\t",
  "--",
  "//",
  "--//",
  "--//--",
  "--part-1//",
  "echo hi",
  "Content-Type: x",
  "é",
  "$&",
];
const script = soup(PIECES).map((text) => `#!/bin/sh\n${text}`);
const parts = fc.array(
  soup(PIECES).map((body) => textPart("text/x-shellscript", body)),
  { minLength: 1, maxLength: 3 },
);
const decoded = ({ headers, body }) => (headers.includes("base64") ? Buffer.from(body, "base64").toString() : body);
const CLUSTER = { name: "test", endpoint: "https://127.0.0.1", caBundle: "Y2E=", serviceCidr: "10.100.0.0/16" };
const NODE = { labels: {}, taints: [], capacityType: "on-demand" };
const render = (alias, userData) => renderUserData({ amiSelectorTerms: [{ alias }], userData }, CLUSTER, NODE);

test("parts come back from their MIME message as they went in, with either kind of line end", () => {
  check(
    fc.property(parts, fc.constantFrom("\n", "\r\n"), (given, lineEnd) => {
      expect(partsOf(joinParts(given).replaceAll("\n", lineEnd))).toEqual(given);
    }),
  );
});

test("a script reaches the node whole, in ASCII, whatever it holds", () => {
  check(
    fc.property(fc.constantFrom("al2023@latest", "al2@latest"), script, (alias, own) => {
      const text = render(alias, own);
      expect(Buffer.byteLength(text)).toBe(text.length);
      const scripts = partsOf(text).filter((part) => mediaTypeOf(part) === "text/x-shellscript");
      expect(scripts.map(decoded)).toContain(own);
    }),
  );
});

test("damaged MIME is refused, or gives parts that survive being joined again", () => {
  check(
    fc.property(damaged(parts.map(joinParts), [...PIECES, '"', ";", ":", "\r"]), (text) => {
      const read = unlessRefused(UserDataError, () => partsOf(text))?.filter(({ headers, body }) =>
        `${headers}${body}`.trim(),
      );
      if (read?.length) expect(partsOf(joinParts(read))).toEqual(read);
    }),
  );
});

test("any user data is refused with a reason, or leaves the node its way into the cluster", () => {
  const alias = fc.constantFrom("al2023@latest", "al2@latest", "bottlerocket@latest", "windows2022@latest");
  const toml = [
    "[settings]\n",
    "[settings.kubernetes]\n",
    "[[settings.kubernetes]]\n",
    "settings = 1\n",
    "kubernetes = 1\n",
    "node-labels = []\n",
    'api-server = "x"\n',
  ];
  const others = [
    "#!/bin/sh\n",
    "#cloud-config\n",
    "<powershell>",
    "</powershell>",
    "apiVersion: node.eks.aws/v1alpha1\n",
    "MIME-Version: 1.0\n",
  ];
  check(
    fc.property(alias, soup([...toml, ...others, "\n", "{", "'"], 3), (image, own) => {
      const text = unlessRefused(UserDataError, () => render(image, own));
      if (text !== undefined) expect(text).toContain(CLUSTER.endpoint);
    }),
  );
});
