import fc from "fast-check";
import { expect, test } from "vitest";
import { mayCover, undominated } from "../../src/decide/pack/cover.ts";

const ware = (cost, ...room) => ({ cost, room: Float64Array.from(room) });
const between = (min, max) => fc.integer({ min, max });

function leastCost(wares, [cpu, memory]) {
  const least = Array.from({ length: cpu + 1 }, () => new Array(memory + 1).fill(0));
  for (let x = 0; x <= cpu; x++) {
    for (let y = x === 0 ? 1 : 0; y <= memory; y++) {
      const costs = wares.map(({ cost, room }) => cost + least[Math.max(0, x - room[0])][Math.max(0, y - room[1])]);
      least[x][y] = Math.min(...costs);
    }
  }
  return least[cpu][memory];
}

test("a few nodes cover a load just above their least cost, and not at it", () => {
  const wares = fc.array(fc.tuple(between(3, 9), between(2, 8), between(2, 8)), { minLength: 1, maxLength: 4 });
  const property = fc.property(wares, fc.tuple(between(0, 16), between(0, 16)), (given, load) => {
    const all = given.map((each) => ware(...each));
    const least = leastCost(all, load);
    const covers = (below) => mayCover(undominated(all), Float64Array.from(load), below);
    expect([covers(least), covers(least + 0.5)]).toEqual([false, true]);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a search that gives up rules nothing out", () => {
  const wares = undominated([ware(3, 3), ware(2, 2)]);
  expect(mayCover(wares, Float64Array.of(1e6), 1e6 + 1)).toBe(true);
});

test("a resource that no node has is never covered, and a free node covers what it can hold", () => {
  expect(mayCover([ware(1, 4, 0)], Float64Array.of(1, 1), 100)).toBe(false);
  expect(mayCover([ware(0, 4, 0)], Float64Array.of(40, 0), 0.01)).toBe(true);
});
