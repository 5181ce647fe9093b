import { embeddedCatalog } from "../../src/cloud/aws/catalog/embedded.ts";
import { ec2Platform } from "../../src/cloud/aws/platform.ts";
import { M5_TYPES } from "../support/objects.ts";

const catalog = embeddedCatalog();

/** Only the types that the test NodePools allow, since every restart and every check of a node class reads them all. */
export const m5Platform = ec2Platform({
  catalog: { ...catalog, types: catalog.types.filter(({ name }) => M5_TYPES.includes(name)) },
});
