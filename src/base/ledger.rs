//! What one command reads and writes, so that no output replaces an input or another output.
//!
//! Every reader opens its files through `input`, and every writer goes through `file::output`, so
//! a command gets this without asking. Outside a command nothing is recorded: a program may well
//! read a calibration and write it back.

use std::fs::{File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use crate::base::error::{Error, Result};

static LEDGER: Mutex<Option<Ledger>> = Mutex::new(None);

#[derive(Default)]
struct Ledger {
    inputs: Vec<Place>,
    outputs: Vec<Output>,
    /// The pipes that have been read, which have nothing left for a second reader.
    streams: Vec<Place>,
}

struct Output {
    name: PathBuf,
    place: Place,
    is_written: bool,
}

/// A file, by whatever name it is called.
#[derive(Clone)]
struct Place {
    /// With links followed. A standard stream has `-`.
    path: PathBuf,
    /// Its device and inode, if it exists and the system has them.
    node: Option<(u64, u64)>,
    is_file: bool,
    /// A terminal or `/dev/null`, where nothing is lost by sharing it.
    is_device: bool,
}

impl Place {
    fn of(path: &Path) -> Self {
        Self::new(resolved(path), path.metadata().ok())
    }

    fn new(path: PathBuf, facts: Option<Metadata>) -> Self {
        let is_file = facts.as_ref().is_some_and(Metadata::is_file);
        let (node, is_device) = facts.as_ref().map_or((None, false), node);
        Self { path, node, is_file, is_device }
    }

    #[cfg(unix)]
    fn of_stream(stream: impl std::os::fd::AsFd) -> Self {
        let facts = stream.as_fd().try_clone_to_owned().and_then(|it| File::from(it).metadata());
        Self { is_device: false, ..Self::new("-".into(), facts.ok()) }
    }

    #[cfg(not(unix))]
    fn of_stream<T>(_: T) -> Self {
        Self::new("-".into(), None)
    }

    fn is(&self, other: &Self) -> bool {
        let is_same = self.path == other.path || (self.node.is_some() && self.node == other.node);
        is_same && !self.is_device && !other.is_device
    }

    /// Standard input and output are both called `-`, and may even be one socket.
    fn overwrites(&self, input: &Self) -> bool {
        let is_named = self.path != Path::new("-") && self.path == input.path;
        input.is_file && (is_named || (self.node.is_some() && self.node == input.node))
    }
}

#[cfg(unix)]
fn node(facts: &Metadata) -> (Option<(u64, u64)>, bool) {
    use std::os::unix::fs::{FileTypeExt, MetadataExt};
    (Some((facts.dev(), facts.ino())), facts.file_type().is_char_device())
}

#[cfg(not(unix))]
fn node(_: &Metadata) -> (Option<(u64, u64)>, bool) {
    (None, false)
}

/// Where the bytes of `path` are, or will be: it may be a link to a file that is yet to be made.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    const MOST_LINKS: usize = 40;
    let follow = |link: &PathBuf| Some(link.with_file_name(link.read_link().ok()?));
    let end = std::iter::successors(Some(path.to_owned()), follow).take(MOST_LINKS).last();
    let end = end.and_then(|end| std::path::absolute(end).ok()).unwrap_or_else(|| path.to_owned());
    let in_real_folder = || Some(end.parent()?.canonicalize().ok()?.join(end.file_name()?));
    end.canonicalize().ok().or_else(in_real_folder).unwrap_or_else(|| end.clone())
}

/// Whether `path` is where standard output goes, as `-` and `/dev/stdout` are.
pub(crate) fn is_stdout(path: &Path) -> bool {
    [Path::new("-"), Path::new("/dev/stdout")].contains(&path)
        || Place::of(path).is(&Place::of_stream(io::stdout()))
}

/// Whether `path` stands for something that the shell opened, perhaps to append to.
pub(crate) fn is_descriptor(path: &Path) -> bool {
    ["/dev/fd", "/proc/self/fd"].iter().any(|folder| path.starts_with(folder))
        || Place::of(path).is(&Place::of_stream(io::stderr()))
}

fn with_ledger<T>(act: impl FnOnce(&mut Ledger) -> T) -> Option<T> {
    LEDGER.lock().unwrap_or_else(PoisonError::into_inner).as_mut().map(act)
}

/// Keeps the ledger for as long as `command` runs.
pub(crate) fn during<T>(command: impl FnOnce() -> T) -> T {
    let set = |ledger| *LEDGER.lock().unwrap_or_else(PoisonError::into_inner) = ledger;
    set(Some(Ledger::default()));
    let outcome = command();
    set(None);
    outcome
}

fn refusal(message: &str, path: &Path) -> Error {
    Error::invalid(message).in_file(&path.to_string_lossy(), None)
}

const IS_INPUT: &str = "this is the input; write the result to another file";

/// Records that `path` is about to be read.
pub(crate) fn reads(path: &Path) -> Result<()> {
    let record = |ledger: &mut Ledger| {
        let is_stdin = path == Path::new("-");
        let place = if is_stdin { Place::of_stream(io::stdin()) } else { Place::of(path) };
        if let Some(output) = ledger.outputs.iter().find(|it| it.place.overwrites(&place)) {
            return Err(refusal(IS_INPUT, &output.name));
        }
        if Place::of_stream(io::stdout()).overwrites(&place) {
            let message = "standard output goes to this input; send it to another file";
            return Err(refusal(message, path));
        }
        if is_stdin || !(place.is_file || place.node.is_none() || path.is_dir()) {
            if ledger.streams.iter().any(|stream| stream.is(&place)) {
                let message = "standard input or a pipe can be read only once, but is given \
                               for two inputs; put one of them in a file";
                return Err(refusal(message, path));
            }
            ledger.streams.push(place.clone());
        }
        ledger.inputs.push(place);
        Ok(())
    };
    with_ledger(record).unwrap_or(Ok(()))
}

impl Ledger {
    fn add_output(&mut self, path: &Path, is_written: bool) -> Result<()> {
        let place = if is_stdout(path) { Place::of_stream(io::stdout()) } else { Place::of(path) };
        if self.inputs.iter().any(|input| place.overwrites(input)) {
            return Err(refusal(IS_INPUT, path));
        }
        match self.outputs.iter_mut().find(|output| output.place.is(&place)) {
            Some(planned) if is_written && !planned.is_written => planned.is_written = true,
            Some(_) => return Err(refusal("two outputs would go here; give each its own", path)),
            None => self.outputs.push(Output { name: path.to_owned(), place, is_written }),
        }
        Ok(())
    }
}

/// Records that `path` will be written, so that a clash is found before any work is done.
pub(crate) fn plans(path: &Path) -> Result<()> {
    with_ledger(|ledger| ledger.add_output(path, false)).unwrap_or(Ok(()))
}

/// Records that `path` is about to be written.
pub(crate) fn writes(path: &Path) -> Result<()> {
    with_ledger(|ledger| ledger.add_output(path, true)).unwrap_or(Ok(()))
}

/// Whether a file has been written to standard output, which no report may then follow.
pub(crate) fn is_stdout_taken() -> bool {
    let is_taken = |it: &Output| it.is_written && it.place.path == Path::new("-");
    with_ledger(|ledger| ledger.outputs.iter().any(is_taken)).unwrap_or(false)
}
