import type { Filter, Image } from "@aws-sdk/client-ec2";
import type { SelectorRequirement } from "../../../api/core/meta.ts";
import { ARCH_LABEL } from "../../../api/names.ts";
import { type Aws, listAll } from "../api/client.ts";
import { ignoring } from "../api/errors.ts";
import { Memory, recall } from "../api/memory.ts";
import { type Alias, aliasOf } from "../family.ts";
import type { ImageStatus, Spec } from "../spec.ts";
import { filter } from "../tags.ts";
import { parametersOf } from "./aliases.ts";
import { findAny, optionalFilter, tagFilters } from "./filters.ts";

const PARAMETER_LASTS_MILLIS = 5 * 60_000;
const ARCHITECTURES: Readonly<Record<string, string>> = { x86_64: "amd64", arm64: "arm64" };

type Term = NonNullable<Spec["amiSelectorTerms"]>[number];

interface Candidate {
  readonly image: Image;
  readonly requirements: readonly SelectorRequirement[];
}

/** For each kind of instance one image: not deprecated if possible, then the newest, then the last by name. */
function bestImages(candidates: readonly Candidate[], nowMillis: number): ImageStatus[] {
  const isDeprecated = (image: Image): boolean => Date.parse(image.DeprecationTime ?? "") <= nowMillis;
  const rank = ({ image }: Candidate): string => `${isDeprecated(image) ? 0 : 1} ${image.CreationDate} ${image.Name}`;
  const best = new Map<string, ImageStatus>();
  for (const { image, requirements: more } of candidates.toSorted((a, b) => (rank(a) < rank(b) ? 1 : -1))) {
    const arch = ARCHITECTURES[image.Architecture ?? ""];
    if (!arch || !image.ImageId) continue;
    const requirements = [{ key: ARCH_LABEL, operator: "In", values: [arch] }, ...more];
    const kind = JSON.stringify(requirements);
    const status = {
      id: image.ImageId,
      name: image.Name,
      ...(isDeprecated(image) && { deprecated: true }),
      requirements,
    };
    if (!best.has(kind)) best.set(kind, status);
  }
  return [...best.values()];
}

export function imageFinder(
  aws: Aws,
  kubernetesVersion: () => Promise<string>,
): (spec: Spec) => Promise<ImageStatus[]> {
  const parameters = new Memory<Promise<string | undefined>>(aws.clock, PARAMETER_LASTS_MILLIS);

  // Only a parameter that does not exist is passed over. An image that went missing in an outage would drift its nodes.
  function parameter(Name: string): Promise<string | undefined> {
    return recall(parameters, Name, async () => {
      const reply = await aws.call("ssm:GetParameter", { Name }).catch(ignoring(/^ParameterNotFound/));
      return reply?.Parameter?.Value;
    });
  }

  async function describe(filters: Filter[], Owners?: string[]): Promise<Image[]> {
    if (filters.length === 0) return [];
    const input = {
      Filters: [...filters, filter("state", "available")],
      Owners,
      IncludeDeprecated: true,
      MaxResults: 1000,
    };
    return listAll(aws, "ec2:DescribeImages", input, (page) => page.Images);
  }

  async function byAlias(alias: Alias): Promise<Candidate[]> {
    const published = parametersOf(alias, await kubernetesVersion());
    const ids = await Promise.all(published.map(({ name }) => parameter(name)));
    const known = ids.filter((id) => id !== undefined);
    const images = await describe(known.length > 0 ? [filter("image-id", ...known)] : []);
    return published.flatMap(({ variants }, index) => {
      const image = images.find((each) => each.ImageId === ids[index]);
      return image ? variants.map((requirements) => ({ image, requirements })) : [];
    });
  }

  async function byTerm({ id, name, owner, tags, ssmParameter }: Term): Promise<Image[]> {
    const imageId = ssmParameter ? await parameter(ssmParameter) : id;
    if (ssmParameter && !imageId) return [];
    // Anyone can publish an image under any name.
    const owners = owner ? [owner] : name ? ["self", "amazon"] : undefined;
    return describe(
      [...optionalFilter("image-id", imageId), ...optionalFilter("name", name), ...tagFilters(tags)],
      owners,
    );
  }

  return async (spec: Spec): Promise<ImageStatus[]> => {
    const alias = aliasOf(spec);
    if (alias) return bestImages(await byAlias(alias), aws.clock.nowMillis());
    const images = await findAny(spec.amiSelectorTerms, byTerm, (image) => image.ImageId);
    return bestImages(
      images.map((image) => ({ image, requirements: [] })),
      aws.clock.nowMillis(),
    );
  };
}
