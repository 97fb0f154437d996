//! Calibration files.

use std::path::Path;

use super::document::Document;
use super::write_whole;
use crate::base::error::{Error, Result};
use crate::cost::{Calibration, CalibrationTable};

/// Reads a calibration file.
///
/// ```
/// let calibration = vertexcost::file::read_calibration("tests/stored/calibration-1.toml")?;
/// assert_eq!(calibration.scale("Roofline", "compute"), Some(2.25));
/// # Ok::<(), vertexcost::Error>(())
/// ```
///
/// # Errors
/// If it cannot be read, or is no calibration.
pub fn read_calibration(path: impl AsRef<Path>) -> Result<Calibration> {
    Document::read(path.as_ref())?.calibration()
}

/// Reads the text of a calibration file, such as one from `include_str!`; errors call it `name`.
///
/// ```
/// let text = "format = 1\ntarget = 'ipu-mk2'\n[codelets.Zero]\noverhead = 81.5";
/// let calibration = vertexcost::file::parse_calibration(text, "zero.toml")?;
/// assert_eq!(calibration.overhead("Zero"), Some(81.5));
/// # Ok::<(), vertexcost::Error>(())
/// ```
///
/// # Errors
/// If it is no calibration.
pub fn parse_calibration(text: &str, name: &str) -> Result<Calibration> {
    Document::new(name.to_owned(), text.to_owned()).calibration()
}

/// Writes a calibration as TOML, whole or not at all.
///
/// ```
/// use vertexcost::file::{parse_calibration, read_calibration, write_calibration};
///
/// let text = "format = 1\ntarget = 'ipu-mk2'\n[codelets.Zero]\noverhead = 81.5";
/// let (calibration, folder) = (parse_calibration(text, "zero.toml")?, tempfile::tempdir()?);
/// write_calibration(folder.path().join("zero.toml"), &calibration)?;
/// assert_eq!(read_calibration(folder.path().join("zero.toml"))?, calibration);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
/// If the file cannot be written.
pub fn write_calibration(path: impl AsRef<Path>, calibration: &Calibration) -> Result<()> {
    let text = toml::to_string(calibration).map_err(|cause| Error::invalid(cause.to_string()))?;
    write_whole(path.as_ref(), text.as_bytes())
}

impl Document {
    fn calibration(&self) -> Result<Calibration> {
        self.parse::<CalibrationTable>()?.resolve().map_err(|error| self.locate(error))
    }
}
