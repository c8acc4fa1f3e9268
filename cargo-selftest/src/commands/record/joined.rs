//! What `record` says of the transactions that spanned processes.

use selftest_base::text::plural;
use selftest_events::Reporter;
use selftest_models::transactions::Transactions;

pub fn report(transactions: &Transactions, reporter: &Reporter) {
    let Transactions {
        spanning,
        unserved,
        ambiguous,
        ..
    } = *transactions;
    reporter.count("transactions_joined", spanning);
    if spanning > 0 {
        reporter.status(
            "Joined",
            format!("{} that spanned processes", plural(spanning, "transaction")),
        );
    }
    if unserved > 0 {
        reporter.note(format!(
            "{} with a `traceparent` header reached no recorded service",
            plural(unserved, "request")
        ));
    }
    if ambiguous > 0 {
        reporter.warn(
            format!("{} could not be joined, since several functions sent the same `traceparent` header", plural(ambiguous, "request")),
            "give each outgoing request a span of its own, or send `selftest::trace::header()`",
        );
    }
}
