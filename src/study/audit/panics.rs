//! Turns an estimator's panic into text, without printing it.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

thread_local! {
    /// `Some` while this thread runs code under audit; the hook leaves the panic's text in it.
    static CAUGHT: RefCell<Option<String>> = const { RefCell::new(None) };
}

/// The result of `work`, or where and why it panicked.
pub(super) fn caught<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    // A search provokes one panic hundreds of times. All others go to the hook that was there.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            let is_under_audit = CAUGHT.try_with(|caught| {
                let place =
                    panic.location().map(|place| format!(" at {place}")).unwrap_or_default();
                let cause = panic.payload_as_str().unwrap_or("no message");
                caught.borrow_mut().as_mut().map(|text| *text = format!("panicked{place}: {cause}"))
            });
            if !matches!(is_under_audit, Ok(Some(()))) {
                previous(panic);
            }
        }));
    });
    let outer = CAUGHT.replace(Some(String::new()));
    let result = panic::catch_unwind(AssertUnwindSafe(work));
    let text = CAUGHT.replace(outer).filter(|text| !text.is_empty());
    result.map_err(|_| text.unwrap_or_else(|| "panicked".to_owned()))
}
