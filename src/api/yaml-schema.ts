import * as yaml from "js-yaml";

/** A YAML 1.1 number, but for the base-60 form: Kubernetes reads `12:30` as text. */
function withoutBase60(tag: yaml.ScalarTagDefinition<number>): yaml.ScalarTagDefinition<number> {
  return { ...tag, resolve: (text, ...rest) => (text.includes(":") ? yaml.NOT_RESOLVED : tag.resolve(text, ...rest)) };
}

/** YAML 1.1 as Kubernetes reads it: `yes` is true and `0644` is octal, but a date stays text. */
export const KUBERNETES_SCHEMA = yaml.FAILSAFE_SCHEMA.withTags(
  yaml.nullYaml11Tag,
  yaml.boolYaml11Tag,
  withoutBase60(yaml.intYaml11Tag),
  yaml.floatCoreTag,
  yaml.mergeTag,
  yaml.defineScalarTag(yaml.binaryTag.tagName, { resolve: (text) => text, identify: () => false }),
  yaml.defineScalarTag(yaml.timestampTag.tagName, { resolve: (text) => text, identify: () => false }),
);
