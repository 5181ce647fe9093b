import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { InputError } from "../../src/manifests/input-error.ts";
import { CellError, dateOrderOf, decimalMarkOf, readDate, readNumber } from "../../src/simulate/scenario/cells.ts";
import { readTable } from "../../src/simulate/scenario/table.ts";
import { check, soup, unlessRefused } from "./support.ts";

describe("a number", () => {
  const amount = fc.tuple(fc.integer(), fc.constantFrom(1, 10, 1000)).map(([whole, part]) => whole / part);
  const LOCALES = { "en-US": ".", "en-IN": ".", "de-CH": ".", "de-DE": ",", "fr-FR": "," };

  test("is read as its locale wrote it, or found ambiguous, but never misread", () => {
    const column = fc.array(amount, { minLength: 1, maxLength: 3 });
    check(
      fc.property(fc.constantFrom(...Object.keys(LOCALES)), fc.boolean(), column, (locale, useGrouping, values) => {
        const cells = values.map((value) => value.toLocaleString(locale, { useGrouping }));
        expect(cells.map((cell) => readNumber(cell, LOCALES[locale]))).toEqual(values);
        const guessed = unlessRefused(CellError, () => cells.map((cell) => readNumber(cell, decimalMarkOf(cells))));
        if (guessed) expect(guessed).toEqual(values);
      }),
    );
  });

  test("is finite, or no number", () => {
    check(
      fc.property(soup([..."019.,+-e '", "999", "1e"], 5), fc.constantFrom(".", ",", undefined), (cell, mark) => {
        expect(unlessRefused(CellError, () => readNumber(cell, mark)) ?? 0).toSatisfy(Number.isFinite);
      }),
    );
  });
});

describe("a date", () => {
  const moment = fc.integer({ min: 946_771_200, max: 4_000_000_000 }).map((seconds) => new Date(seconds * 1000));
  const inLocale = (locale, dateStyle) => {
    const format = new Intl.DateTimeFormat(locale, { dateStyle, timeStyle: "medium", timeZone: "UTC" });
    return (date) => format.format(date);
  };
  const NUMERIC = [
    ["month-first", inLocale("en-US", "short")],
    ["day-first", inLocale("en-GB", "short")],
    ["day-first", inLocale("de-DE", "medium")],
    ["day-first", (date) => `${date.toUTCString().slice(0, 3)} ${inLocale("en-GB", "short")(date)}`],
  ];
  const UNAMBIGUOUS = [
    (date) => date.toISOString(),
    (date) => date.toUTCString(),
    (date) => new Date(date.getTime() + 19_800_000).toISOString().replace("Z", "+05:30"),
    (date) => new Date(date.getTime() - 28_800_000).toISOString().replace("T", " ").replace("Z", " -0800"),
    ...["medium", "long", "full"].flatMap((style) => [inLocale("en-US", style), inLocale("en-GB", style)]),
  ];

  test("with its year first or its month named is read in any order", () => {
    const order = fc.constantFrom(undefined, "day-first", "month-first");
    check(
      fc.property(moment, fc.constantFrom(...UNAMBIGUOUS), order, (date, write, given) => {
        expect(readDate(write(date), given)).toBe(date.getTime());
      }),
    );
  });

  test("in numbers is read in its order, which a day above 12 gives away", () => {
    check(
      fc.property(moment, fc.constantFrom(...NUMERIC), (date, [order, write]) => {
        expect(readDate(write(date), order)).toBe(date.getTime());
        expect(dateOrderOf([write(date)])).toBe(date.getUTCDate() > 12 ? order : undefined);
      }),
    );
  });

  test("that does not exist is refused, and never carried over into another", () => {
    const upTo = (most, beyond) =>
      fc.oneof({ arbitrary: fc.nat(most + 1), weight: 5 }, { arbitrary: fc.nat(beyond), weight: 1 });
    const fields = [upTo(12, 99), upTo(31, 999), upTo(23, 99), upTo(59, 99), upTo(59, 99), upTo(14, 99), upTo(59, 99)];
    check(
      fc.property(fc.tuple(...fields), fc.constantFrom("", " pm"), (numbers, half) => {
        const [month, day, hour, minute, second, zoneHour, zoneMinute] = numbers;
        const [mo, d, h, mi, s, zh, zm] = numbers.map((each) => `${each}`.padStart(2, "0"));
        const days = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31][month - 1] ?? 0;
        const hourExists = half ? hour <= 12 : hour < 24 || (hour === 24 && minute + second === 0);
        const exists =
          day >= 1 && day <= days && hourExists && minute < 60 && second <= 60 && zoneHour < 24 && zoneMinute < 60;
        const read = unlessRefused(CellError, () => readDate(`2026-${mo}-${d} ${h}:${mi}:${s}${half} +${zh}:${zm}`));
        expect(read !== undefined).toBe(exists);
      }),
    );
  });
});

describe("a table", () => {
  const PIECES = [...',;|\t"\n x1'];
  const delimiter = fc.constantFrom(",", ";", "\t", "|");

  test("gives back its quoted cells under any separator", () => {
    const cell = soup(PIECES, 4).map((text) => `a${text}z`);
    check(
      fc.property(fc.array(fc.tuple(cell, cell), { maxLength: 4 }), delimiter, (given, between) => {
        const lines = given.map((cells) => cells.map((each) => `"${each.replaceAll('"', '""')}"`).join(between));
        const { rows } = readTable({ file: "in.csv", text: [`Name${between}CPU`, ...lines].join("\n") }, [
          "name",
          "cpu",
        ]);
        expect(rows.map((row) => [row.cell("name"), row.cell("cpu")])).toEqual(given);
      }),
    );
  });

  test("of any text is refused, or gives rows from below its header", () => {
    check(
      fc.property(soup(PIECES, 4), delimiter, soup(PIECES, 12), (above, between, below) => {
        const text = `${above}\nname${between}cpu\n${below}`;
        const { rows = [] } =
          unlessRefused(InputError, () => readTable({ file: "in.csv", text }, ["name", "cpu"])) ?? {};
        for (const { line } of rows) expect(line).toBeGreaterThan(above.split("\n").length + 1);
      }),
    );
  });
});
