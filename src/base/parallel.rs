//! Independent jobs on all cores. The SDK without features has no room for a thread pool's crates.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

/// The results of `job` on each item, in their order. Threads start only once jobs have taken
/// `alone`, so that work which ends sooner does not pay for them.
pub(crate) fn map<T: Sync, R: Send + Sync>(
    items: &[T],
    alone: Duration,
    job: impl Fn(&T) -> R + Sync,
) -> Vec<R> {
    let results: Vec<OnceLock<R>> = items.iter().map(|_| OnceLock::new()).collect();
    let next = AtomicUsize::new(0);
    let do_next = || {
        let index = next.fetch_add(1, Ordering::Relaxed);
        items.get(index).map(|item| results[index].get_or_init(|| job(item))).is_some()
    };
    let start = Instant::now();
    while start.elapsed() < alone && do_next() {}
    let left = items.len().saturating_sub(next.load(Ordering::Relaxed));
    std::thread::scope(|scope| {
        for _ in 1..std::thread::available_parallelism().map_or(1, usize::from).min(left) {
            // If no thread can be started, this one does the rest.
            let _ = std::thread::Builder::new().spawn_scoped(scope, || while do_next() {});
        }
        while do_next() {}
    });
    results.into_iter().filter_map(OnceLock::into_inner).collect()
}

/// Gives `consume` each item's index and what `prepare` makes of it, in order. Where the items are
/// many, another thread prepares them a little ahead.
#[cfg(feature = "files")]
pub(crate) fn pipeline<T: Sync, U: Send, E>(
    items: &[T],
    prepare: impl Fn(&T) -> U + Sync,
    mut consume: impl FnMut(usize, &U) -> Result<(), E>,
) -> Result<(), E> {
    use std::sync::mpsc::{channel, sync_channel};
    const BATCH: usize = 512;
    std::thread::scope(|scope| {
        let ((send, prepared), (give_back, used)) = (sync_channel(4), channel::<Vec<U>>());
        let prepare = &prepare;
        let run_ahead = move || {
            items.chunks(BATCH).try_for_each(|items| {
                // Memory is freed fastest by the thread that allocated it.
                let mut batch = used.try_recv().unwrap_or_default();
                batch.clear();
                batch.extend(items.iter().map(prepare));
                send.send(batch).ok()
            })
        };
        if items.len() <= BATCH
            || std::thread::Builder::new().spawn_scoped(scope, run_ahead).is_err()
        {
            return items.iter().enumerate().try_for_each(|(at, item)| consume(at, &prepare(item)));
        }
        for (start, batch) in (0..).step_by(BATCH).zip(prepared) {
            (start..).zip(&batch).try_for_each(|(at, item)| consume(at, item))?;
            let _ = give_back.send(batch);
        }
        Ok(())
    })
}
