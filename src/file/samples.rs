//! Samples files, read a line at a time.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::sync::Arc;

use super::document::not_utf8;
use super::{input, syntax};
use crate::cost::{CostModel, Registry};
use crate::error::{Error, ErrorKind, Result};
use crate::record::check_format;
use crate::study::{Sample, SampleRecord};
use crate::target::{Target, TargetTable};

const MOST_LINE_BYTES: u64 = 16 << 20;

/// Reads samples from JSON Lines, in constant memory. It goes on past a bad sample.
///
/// ```
/// # use vertexcost::{Codelet, Cost, Kind, Registry, Target, Vertex};
/// use vertexcost::file::SampleReader;
/// # let mut registry = Registry::new();
/// # registry.add(Codelet::new("Zero", Kind::Worker, ["Output<Vector<float>> out"])?,
/// #     |v: &Vertex, _: &Target| Ok(Cost::new().term("stores", v.field("out")?.size())));
///
/// let line = r#"{"target": "ipu-mk2", "codelet": "Zero", "fields": {"out": {"size": 64}}}"#;
/// for sample in SampleReader::new(line.as_bytes(), "zeros.jsonl", &registry) {
///     assert_eq!(sample?.estimate()?.cycles(), 64);
/// }
/// # Ok::<(), vertexcost::Error>(())
/// ```
pub struct SampleReader<'a> {
    input: Box<dyn BufRead + 'a>,
    name: Arc<str>,
    line: u64,
    buffer: Vec<u8>,
    has_failed: bool,
    resolver: Resolver<'a>,
}

/// Finds the model and the target of each sample.
struct Resolver<'a> {
    registry: &'a Registry,
    model: Option<CostModel>,
    target: Option<Target>,
    recent_targets: Vec<(TargetTable, Target)>,
}

impl<'a> SampleReader<'a> {
    /// Opens a file.
    ///
    /// # Errors
    /// If it cannot be opened.
    pub fn open(path: impl AsRef<Path>, registry: &'a Registry) -> Result<Self> {
        let path = path.as_ref();
        Ok(Self::new(input::open(path)?, &input::name_of(path), registry))
    }

    /// Reads from anything; errors call it `name`.
    pub fn new(bytes: impl Read + 'a, name: &str, registry: &'a Registry) -> Self {
        Self {
            input: Box::new(BufReader::with_capacity(1 << 16, input::decoded(bytes))),
            name: name.into(),
            line: 0,
            buffer: Vec::new(),
            has_failed: false,
            resolver: Resolver { registry, model: None, target: None, recent_targets: Vec::new() },
        }
    }

    /// Puts every sample on this target, whichever it names.
    #[must_use]
    pub fn with_target(mut self, target: Target) -> Self {
        self.resolver.target = Some(target);
        self
    }

    /// Gives this model to the samples that name no codelet.
    #[must_use]
    pub fn with_model(mut self, model: CostModel) -> Self {
        self.resolver.model = Some(model);
        self
    }

    /// The samples that have a usable observation. `refuse` is told of every other line.
    pub(crate) fn measurements(self, mut refuse: impl FnMut(Error)) -> Vec<Sample> {
        let measured = |sample: Sample| sample.measurement().map(|_| sample);
        self.filter_map(|sample| sample.and_then(measured).map_err(&mut refuse).ok()).collect()
    }

    /// Fills the buffer with the next line that is not blank; false at the end.
    fn advance(&mut self) -> Result<bool> {
        loop {
            self.buffer.clear();
            self.line += 1;
            let read =
                self.input.by_ref().take(MOST_LINE_BYTES + 1).read_until(b'\n', &mut self.buffer);
            let read = read.map_err(|cause| Error::io(&cause, &self.name))?;
            if read as u64 > MOST_LINE_BYTES {
                let message = format!("a line may have at most {} MiB", MOST_LINE_BYTES >> 20);
                return Err(Error::new(ErrorKind::TooLarge, message));
            }
            if read == 0 || !self.buffer.trim_ascii().is_empty() {
                return Ok(read > 0);
            }
        }
    }

    fn sample(&mut self) -> Result<Sample> {
        let text = str::from_utf8(&self.buffer).map_err(|_| not_utf8())?.trim_end();
        let record: SampleRecord<'_, TargetTable> = syntax::json(text, &self.name, self.line)?;
        record.format.map(check_format).transpose()?;
        let model = self.resolver.model(record.codelet.as_ref().map(AsRef::as_ref))?;
        let target = self.resolver.target(record.target.as_ref())?;
        Ok(record.resolve(&model, target)?.read_from(&self.name, self.line))
    }
}

impl Resolver<'_> {
    fn model(&self, codelet: Option<&str>) -> Result<CostModel> {
        match (codelet, &self.model) {
            (Some(name), _) => self.registry.get(name),
            (None, Some(model)) => Ok(model.clone()),
            (None, None) => {
                Err(Error::invalid("name a `codelet` here, or one for all with --codelet"))
            }
        }
    }

    fn target(&mut self, table: Option<&TargetTable>) -> Result<&Target> {
        const MOST_RECENT: usize = 32;
        let table = match (&self.target, table) {
            (Some(target), _) => return Ok(target),
            (None, Some(table)) => table,
            (None, None) => {
                return Err(Error::invalid("name a `target` here, or one for all with --target"));
            }
        };
        let recent = &mut self.recent_targets;
        if let Some(position) = recent.iter().position(|(known, _)| known == table) {
            return Ok(&recent[position].1);
        }
        recent.truncate(MOST_RECENT - 1);
        recent.insert(0, (table.clone(), table.resolve().map_err(|error| error.under("target"))?));
        Ok(&recent[0].1)
    }
}

impl Iterator for SampleReader<'_> {
    type Item = Result<Sample>;

    fn next(&mut self) -> Option<Result<Sample>> {
        if self.has_failed {
            return None;
        }
        let sample = match self.advance() {
            Ok(true) => self.sample(),
            Ok(false) => return None,
            Err(error) => {
                // The start of the next line is not known.
                self.has_failed = true;
                Err(error)
            }
        };
        Some(sample.map_err(|error| error.in_file(&self.name, Some(self.line))))
    }
}

impl std::fmt::Debug for SampleReader<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "SampleReader({}:{})", self.name, self.line)
    }
}
