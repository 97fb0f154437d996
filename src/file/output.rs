//! Writes a file whole or not at all.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use crate::base::error::{Error, Result};
use crate::base::ledger;

/// Refuses now what [`write_whole`] would refuse after the work is done.
pub(crate) fn plan_outputs(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<()> {
    paths.into_iter().try_for_each(|path| {
        let path = path.as_ref();
        ledger::plans(path)?;
        let is_replaced = !ledger::is_stdout(path) && path.is_file();
        if is_replaced { check_writable(path).map_err(blame(path)) } else { Ok(()) }
    })
}

/// Writes beside `path` and renames, so that a failure leaves any old file as it was.
pub(crate) fn write_whole(path: &Path, bytes: &[u8]) -> Result<()> {
    write_streamed(path, |out| out.write_all(bytes))
}

/// [`write_whole`] for what is too large to hold: `write` gets a buffered writer.
pub(crate) fn write_streamed(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    ledger::writes(path)?;
    let fill = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        write(&mut out).and_then(|()| out.flush())
    };
    let existing = path.metadata().ok();
    let written = if ledger::is_stdout(path) {
        fill(&mut io::stdout())
    } else if ledger::is_descriptor(path) || existing.as_ref().is_some_and(|it| !it.is_file()) {
        // A rename would replace the device itself, or the log that the shell appends to.
        File::options().append(true).open(path).and_then(|mut file| fill(&mut file))
    } else {
        replace(&ledger::resolved(path), fill)
    };
    match written {
        // The reader, such as `head`, has all that it wants.
        Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.map_err(blame(path)),
    }
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new().make_in(folder, |name| File::create_new(name))?;
    if let Ok(existing) = path.metadata() {
        check_writable(path)?;
        file.as_file().set_permissions(existing.permissions())?;
    }
    fill(file.as_file_mut())?;
    file.persist(path).map(drop).map_err(|failure| failure.error)
}

/// A rename asks only the folder for leave, so the file is asked here.
fn check_writable(path: &Path) -> io::Result<()> {
    if path.metadata()?.permissions().readonly() {
        let message = "the file is read-only; make it writable, or write to another";
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, message));
    }
    File::options().write(true).open(path).map(drop)
}

fn blame(path: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::io(&cause, &path.display().to_string())
}
