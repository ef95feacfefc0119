// What was under way at a run's endpoint, or outlives the run.

import { table } from './dom.js';
import { operationName, whyStillPending } from './operations.js';
import { stepLink } from './timeline.js';

/** @import {Details, Effect} from './types.js' */

/** @param {Details} details */
export function effects(details) {
  const { result, steps, run } = details;
  const pending = steps.findLast((step) => step.pending)?.pending?.listed ?? [];
  const why = (/** @type {Effect} */ effect) => {
    const operation = pending.find(({ handle, owner = run.id }) => handle === effect.handle && owner === effect.owner);
    return operation && `. ${whyStillPending(operation, details)}`;
  };
  return result.open_effects.length > 0 && table(['Handle', 'On', 'At the endpoint', 'Now', 'Treatment'],
    result.open_effects.map((effect) => [
      [...operationName(effect, details), ' ', stepLink(effect.seq)],
      `${effect.resource} in ${effect.system}`,
      effect.status_at_endpoint ?? 'not begun',
      [effect.status === 'cancel_requested' ? 'pending' : effect.status, why(effect)],
      effect.treatment,
    ]));
}
