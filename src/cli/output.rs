//! Standard output, standard error and the exit status.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use serde::Serialize;

use crate::error::{Error, ErrorKind};
use crate::report::printable;

/// How a command ended.
pub(super) type Outcome = Result<(), Failure>;

pub(super) enum Failure {
    /// A check failed, and the output says which.
    Check,
    Error(Error),
    Write(io::Error),
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Error(error)
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Write(error)
    }
}

/// Fails the command, after its output, unless the check `passed`.
pub(super) fn check(passed: bool) -> Outcome {
    if passed { Ok(()) } else { Err(Failure::Check) }
}

/// Writes one line to standard error.
pub(super) fn complain(message: &dyn Display) {
    // If standard error is closed too, the exit status is all that is left to tell by.
    let _ = writeln!(io::stderr(), "error: {}", printable(&message.to_string()));
}

pub(super) struct Output {
    stdout: BufWriter<StdoutLock<'static>>,
    json: bool,
}

impl Output {
    pub(super) fn new(json: bool) -> Self {
        Self { stdout: BufWriter::with_capacity(1 << 16, io::stdout().lock()), json }
    }

    pub(super) fn is_json(&self) -> bool {
        self.json
    }

    /// Prints a result as a table, or as one JSON object.
    pub(super) fn report(&mut self, result: &(impl Display + Serialize)) -> Outcome {
        if !self.json {
            return self.text(result);
        }
        serde_json::to_writer_pretty(&mut self.stdout, result).map_err(io::Error::from)?;
        self.text(&"\n")
    }

    pub(super) fn json_line(&mut self, value: &impl Serialize) -> Outcome {
        serde_json::to_writer(&mut self.stdout, value).map_err(io::Error::from)?;
        Ok(self.stdout.write_all(b"\n")?)
    }

    pub(super) fn text(&mut self, text: &impl Display) -> Outcome {
        Ok(write!(self.stdout, "{text}")?)
    }

    pub(super) fn finish(mut self, outcome: Outcome) -> ExitCode {
        let flushed = self.stdout.flush();
        let status = match outcome.and(flushed.map_err(Failure::Write)) {
            Ok(()) => 0,
            Err(Failure::Check) => 1,
            // The reader, such as `head`, has all that it wants.
            Err(Failure::Write(error)) if error.kind() == io::ErrorKind::BrokenPipe => 0,
            Err(Failure::Write(error)) => {
                complain(&format_args!("cannot write the output: {error}"));
                1
            }
            Err(Failure::Error(error)) => {
                complain(&error);
                if is_unanswerable(&error) { 1 } else { 2 }
            }
        };
        ExitCode::from(status)
    }
}

fn is_unanswerable(error: &Error) -> bool {
    use ErrorKind::{Arithmetic, Lossy, NoEstimate, NotConstant, Unsupported};
    matches!(error.kind(), Arithmetic | Lossy | NoEstimate | NotConstant | Unsupported)
}
