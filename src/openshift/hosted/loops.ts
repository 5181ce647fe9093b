import type { Loop } from "../../control/context.ts";
import { approveCertificates } from "../certificates/approve.ts";
import { keepAdmissionPolicy } from "../classes/admission.ts";
import { runNodeClasses } from "../classes/loop.ts";
import { publishSubnets } from "../classes/subnets.ts";
import { reportCounts } from "./counts.ts";
import type { Hosting } from "./hosting.ts";
import { runTeardown } from "./teardown.ts";

const LOOPS = [runTeardown, runNodeClasses, keepAdmissionPolicy, publishSubnets, approveCertificates, reportCounts];

/** What hosted mode runs beside the controller's own loops. They all write. Start them once `hosting` is in sync. */
export function hostedLoops(hosting: Hosting): Loop[] {
  return LOOPS.map((loop) => (context) => loop(context, hosting));
}
