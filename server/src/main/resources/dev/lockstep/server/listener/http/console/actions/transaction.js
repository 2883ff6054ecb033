import { html } from 'lit-html';
import { post } from '../api.js';
import { counted } from '../format.js';
import { notice } from '../ui/parts.js';

/**
 * It names the epoch that the user saw, so it cannot abort a later transaction.
 * @param {TransactionSummary} summary
 * @returns {import('../ui/action.js').Action}
 */
export const abortTransaction = ({ transaction, partitions }) => ({
  title: 'Abort transaction',
  review: () => ({
    verb: 'Abort',
    dangerous: true,
    content: html`
      <p>
        What ${transaction.transactionalId} has written to ${counted(partitions, 'partition')} in this transaction is
        discarded, and readers go on. Its producer gets an error if it tries to commit.
      </p>
    `,
    async run() {
      await post('abort-transaction', { transaction });
      return notice('good', 'The transaction is aborted.');
    },
  }),
});
