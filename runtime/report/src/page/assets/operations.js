// What the page says of an operation: whose it is, how long it took, and why it is still pending.

import { span } from './format.js';
import { namedRunLink } from './links.js';
import { plain } from './wording.js';

/** @import {Child} from './dom.js' */
/** @import {Details, Operation} from './types.js' */

/**
 * Its handle, and its owner if that is another run.
 * @param {{handle: string, owner?: string}} operation
 * @param {Details} details
 * @returns {Child[]}
 */
export function operationName({ handle, owner }, { run }) {
  return owner && owner !== run.id ? [`${handle} of another run, `, namedRunLink(owner, run)] : [handle];
}

/**
 * @param {Operation} operation
 * @param {string} status
 */
export function delay({ delay_ms: due, elapsed_ms: elapsed, hangs, refused_cancellation: refused, cause }, status) {
  if (status === 'pending') {
    const when = hangs ? 'It hangs, and will never commit.' : due != null && `Due ${span(due)} after it was accepted.`;
    return [refused && 'It refused cancellation.', when].filter(Boolean).join(' ');
  }
  if (status === 'cancelled') {
    return `Cancelled${elapsed == null ? '' : ` after ${span(elapsed)}`}${due == null ? '' : `, of a delay of ${span(due)}`}.`;
  }
  const taken = elapsed ?? due;
  return [taken != null && (taken ? `Delay: ${span(taken)}.` : 'No delay.'), cause && `It failed: ${plain(cause)}.`].filter(Boolean).join(' ');
}

/**
 * Why an operation had not ended when the label was read.
 * @param {Operation} operation
 * @param {Details} details
 */
export function whyStillPending({ owner, hangs, delay_ms: due, refused_cancellation: refused }, { settings, result }) {
  if (hangs) return 'It hangs, and will never commit.';
  const reason = owner ? 'Another run’s operation is never settled or cancelled for this one.'
    : refused && settings.finality === 'cancel' ? 'It refused cancellation.'
    : settings.finality === 'snapshot' ? 'The finality policy snapshot does not wait for it.'
    : ['failed', 'interrupted'].includes(result.ending?.type ?? 'failed') ? 'The run was cut short.'
    // A store of the first release does not tell a long delay from a hang.
    : `It ${due == null ? 'hangs, or outlasts' : 'outlasts'} the settle limit of ${span(settings.settle_limit_ms)}.`;
  return due == null ? reason : `${reason} Its delay is ${span(due)}.`;
}
