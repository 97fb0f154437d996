//! A progress bar for long work.

/// Drawn on standard error if that is a terminal, and cleared when it is dropped.
pub(super) struct Progress {
    #[cfg(feature = "progress")]
    bar: Option<indicatif::ProgressBar>,
}

#[cfg(feature = "progress")]
impl Progress {
    pub(super) fn new(label: &'static str, steps: usize, is_wanted: bool) -> Self {
        let bar = is_wanted.then(|| {
            let style = indicatif::ProgressStyle::with_template("{msg} {bar:30} {pos}/{len}");
            let style = style.unwrap_or_else(|_| indicatif::ProgressStyle::default_bar());
            let bar = indicatif::ProgressBar::new(steps as u64).with_style(style);
            let bar = bar.with_message(label).with_finish(indicatif::ProgressFinish::AndClear);
            bar.tick();
            bar
        });
        Self { bar }
    }

    pub(super) fn advance(&self) {
        self.bar.iter().for_each(|bar| bar.inc(1));
    }
}

#[cfg(not(feature = "progress"))]
impl Progress {
    pub(super) fn new(_label: &'static str, _steps: usize, _is_wanted: bool) -> Self {
        Self {}
    }

    pub(super) fn advance(&self) {}
}
