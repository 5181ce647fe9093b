import { type Aws, listAll } from "../api/client.ts";

interface Product {
  product?: { attributes?: { instanceType?: string } };
  terms?: {
    OnDemand?: Record<string, { priceDimensions?: Record<string, { pricePerUnit?: Record<string, string> }> }>;
  };
}

const LINUX = { operatingSystem: "Linux", preInstalledSw: "NA", capacitystatus: "Used", marketoption: "OnDemand" };
const PRODUCT_FAMILIES = [
  { tenancy: "Shared", productFamily: "Compute Instance" },
  { tenancy: "Dedicated", productFamily: "Compute Instance (bare metal)" },
];

function priceOf({ terms }: Product): number | undefined {
  const dimensions = Object.values(terms?.OnDemand ?? {}).flatMap((term) => Object.values(term.priceDimensions ?? {}));
  return dimensions
    .map(({ pricePerUnit }) => Number(pricePerUnit?.USD ?? pricePerUnit?.CNY))
    .find((price) => price > 0);
}

export async function onDemandPrices(aws: Aws): Promise<Map<string, number>> {
  const lists = PRODUCT_FAMILIES.map((family) => {
    const fields = Object.entries({ regionCode: aws.region, ...LINUX, ...family });
    const Filters = fields.map(([Field, Value]) => ({ Type: "TERM_MATCH" as const, Field, Value }));
    return listAll(
      aws,
      "pricing:GetProducts",
      { ServiceCode: "AmazonEC2", Filters, MaxResults: 100 },
      (page) => page.PriceList,
    );
  });
  const prices = new Map<string, number>();
  for (const text of (await Promise.all(lists)).flat()) {
    const product: Product = JSON.parse(String(text));
    const [name, price] = [product.product?.attributes?.instanceType, priceOf(product)];
    if (name && price) prices.set(name, price);
  }
  return prices;
}

/** By type, then by zone. */
export async function spotPrices(aws: Aws): Promise<Map<string, Record<string, number>>> {
  const input = {
    StartTime: new Date(aws.clock.nowMillis()),
    ProductDescriptions: ["Linux/UNIX", "Linux/UNIX (Amazon VPC)"],
  };
  const history = await listAll(aws, "ec2:DescribeSpotPriceHistory", input, (page) => page.SpotPriceHistory);
  const prices = new Map<string, Record<string, number>>();
  for (const { InstanceType, AvailabilityZone, SpotPrice } of history.sort(
    (a, b) => Number(a.Timestamp) - Number(b.Timestamp),
  )) {
    if (!InstanceType || !AvailabilityZone || !(Number(SpotPrice) > 0)) continue;
    prices.set(InstanceType, { ...prices.get(InstanceType), [AvailabilityZone]: Number(SpotPrice) });
  }
  return prices;
}
