import { describe } from "vitest";
import { systemClock } from "../../src/runtime/clock.ts";
import { MemoryApiServer } from "../../src/simulate/memory-api-server.ts";
import { ABSENT_KIND, apiServerContract } from "./api-server-contract.ts";

describe("the API server in memory", () => {
  const server = new MemoryApiServer(systemClock, { pageSize: 2 });
  server.setServed(ABSENT_KIND, false);
  apiServerContract(() => server);
});
