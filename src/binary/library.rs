//! All the kernels of one file.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, Mutex};

use rayon::prelude::*;

use super::code_object::{Caveat, CodeObject};
use super::finding::Finding;
use super::kernel::{Kernel, Name, Origin};
use super::piece::{Piece, Uncompiled};
use super::span::Span;
use super::survey::Survey;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::input;

/// The GPU kernels of a shared library, program, archive, object, bundle, fatbin or cubin.
///
/// It prints as the table of `vertexcost inspect`, and serializes as its JSON.
///
/// ```
/// # std::env::set_current_dir("tests/fixtures/kernels").unwrap();
/// use vertexcost::binary::{Figure, Library};
///
/// let library = Library::read("libhip.so")?;
/// assert!(library.faults().is_empty());
///
/// let deepest = library.built_for("gfx1100")?.sorted_by(Figure::StackBytes);
/// assert!(deepest.kernels()[0].demangled().starts_with("demo::histogram"));
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Library {
    pub(super) file: String,
    pub(super) kernels: Vec<Kernel>,
    pub(super) block: Option<u64>,
    pub(super) faults: Vec<Error>,
    pub(super) uncompiled: BTreeSet<Uncompiled>,
    /// Pieces of code that only a search reads.
    pub(super) passed_over: usize,
}

/// Reads binaries in other ways than [`Library::read`] does.
///
/// ```
/// let mut blob = b"a format of our own".to_vec();
/// blob.extend(std::fs::read("tests/fixtures/kernels/zstd.fatbin").unwrap());
/// let library = vertexcost::binary::Reader::new().with_search(true).parse(&blob, "blob")?;
/// assert_eq!(library.kernels().len(), 8);
/// # Ok::<(), vertexcost::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Reader {
    searches: bool,
}

impl Reader {
    const MOST_PIPED_BYTES: u64 = 4 << 30;

    /// Reads the code that lies where compilers put it or, in a file with none there, any other.
    pub fn new() -> Self {
        Self::default()
    }

    /// Also reads bundles and fatbins that lie among other data, in a file of any format.
    #[must_use]
    pub fn with_search(self, searches: bool) -> Self {
        Self { searches }
    }

    /// As [`Library::read`].
    ///
    /// # Errors
    /// As [`Library::read`].
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Library> {
        let path = path.as_ref();
        if path == Path::new("-") {
            return self.read_pipe("<stdin>", input::open(path)?);
        }
        let name = path.display().to_string();
        let opened = input::open_file(path)?;
        let opened = opened.metadata().map(|facts| (facts, opened));
        match opened.map_err(|cause| Error::io(&cause, &name))? {
            (facts, file) if facts.is_file() => {
                self.library(&name, Span::of_file(&Mutex::new(file), facts.len()))
            }
            (_, pipe) => self.read_pipe(&name, pipe),
        }
    }

    /// As [`Library::parse`].
    ///
    /// # Errors
    /// As [`Library::read`].
    pub fn parse(&self, bytes: &[u8], name: &str) -> Result<Library> {
        self.library(name, Span::of_bytes(bytes))
    }

    /// What cannot seek is held whole, once its start shows that it is worth holding.
    fn read_pipe(&self, name: &str, mut pipe: impl Read) -> Result<Library> {
        let mut bytes = Vec::new();
        let mut read = |most, bytes: &mut Vec<u8>| {
            pipe.by_ref().take(most).read_to_end(bytes).map_err(|cause| Error::io(&cause, name))
        };
        read(4096, &mut bytes)?;
        let start = Survey::of(Span::of_bytes(&bytes), self.searches).map(drop);
        start.map_err(|error| error.in_file(name, None))?;
        read(Self::MOST_PIPED_BYTES, &mut bytes)?;
        if bytes.len() as u64 > Self::MOST_PIPED_BYTES {
            let message = "a pipe may carry 4 GiB; save a larger binary as a file";
            return Err(Error::new(ErrorKind::TooLarge, message).in_file(name, None));
        }
        self.parse(&bytes, name)
    }

    fn library(&self, name: &str, file: Span<'_>) -> Result<Library> {
        let survey = Survey::of(file, self.searches).map_err(|error| error.in_file(name, None))?;
        let Survey { mut pieces, mut embedded } = survey;
        let is_code = |piece: &&Piece<'_>| matches!(piece, Piece::Code { .. });
        if self.searches || !pieces.iter().any(|piece| is_code(&piece)) {
            pieces.append(&mut embedded);
        }
        let mut library = Library {
            file: name.to_owned(),
            kernels: Vec::new(),
            block: None,
            faults: Vec::new(),
            uncompiled: BTreeSet::new(),
            passed_over: embedded.iter().filter(is_code).count(),
        };
        let findings: Vec<_> = pieces.into_par_iter().with_max_len(1).map(Piece::read).collect();
        let (mut names, mut objects) = (HashMap::new(), 0);
        for finding in findings.into_iter().flatten() {
            match finding {
                Finding::Object(object) => {
                    library.add(object, objects, &mut names);
                    objects += 1;
                }
                Finding::Uncompiled(code) => drop(library.uncompiled.insert(code)),
                Finding::Fault(fault) => library.faults.push(fault.in_file(name, None)),
            }
        }
        if objects > 0 { Ok(library) } else { Err(library.why_empty(file).in_file(name, None)) }
    }
}

impl Library {
    /// Reads a file, or standard input for `-`. A damaged code object becomes one of the
    /// [`Library::faults`], and the others are still read.
    ///
    /// # Errors
    /// If no code object can be read: the file is damaged, is no GPU binary, or holds only PTX or
    /// bitcode, which is an error of kind [`ErrorKind::NoEstimate`].
    pub fn read(path: impl AsRef<Path>) -> Result<Self> {
        Reader::new().read(path)
    }

    /// Reads a binary in memory. Errors call it `name`.
    ///
    /// # Errors
    /// As [`Library::read`].
    pub fn parse(bytes: &[u8], name: &str) -> Result<Self> {
        Reader::new().parse(bytes, name)
    }

    /// The kernels, in the order of the file unless sorted. A name may recur, even on one target.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// What could not be read, each with its file and offset.
    pub fn faults(&self) -> &[Error] {
        &self.faults
    }

    /// What else a reader should know: code that is not listed, and figures that may yet change.
    pub fn notes(&self) -> Vec<String> {
        let caveats: BTreeSet<_> = self.kernels.iter().filter_map(|it| it.origin.caveat).collect();
        let caveats = caveats.into_iter().map(|caveat| match caveat {
            Caveat::NoMetadata => {
                "some kernels have no metadata, so their arguments are unknown and their register \
                 counts may be rounded up"
            }
            Caveat::NotLinked => {
                "some cubins are not linked yet, so their figures leave out the functions that \
                 their kernels call"
            }
        });
        let mut notes: Vec<_> = caveats.map(str::to_owned).collect();
        if !self.uncompiled.is_empty() {
            notes.push(format!("not listed, as it is not yet compiled: {}", self.uncompiled()));
        }
        if self.passed_over > 0 {
            notes.push(format!(
                "not listed, as it lies outside the usual sections: code in {} more places; \
                 --search reads it",
                self.passed_over
            ));
        }
        notes
    }

    pub(crate) fn file(&self) -> &str {
        &self.file
    }

    /// Does on all cores what [`Kernel::demangled`] would do one name at a time.
    pub(crate) fn demangle_all(&self) {
        self.kernels.par_iter().for_each(|kernel| _ = kernel.demangled());
    }

    fn add(&mut self, object: CodeObject, index: u64, names: &mut HashMap<Arc<str>, Arc<Name>>) {
        let CodeObject { arch, target, caveat, kernels } = object;
        let architecture = arch.parse().ok();
        let origin = Arc::new(Origin { index, arch, target, architecture, caveat });
        for (name, compiled) in kernels {
            let name = names.get(&*name).cloned().unwrap_or_else(|| {
                let name = Arc::new(Name { linked: name.into(), demangled: Default::default() });
                names.insert(name.linked.clone(), name.clone());
                name
            });
            self.kernels.push(Kernel { name, origin: origin.clone(), compiled });
        }
    }

    /// As in "PTX for sm_80, sm_90 and LLVM bitcode".
    fn uncompiled(&self) -> String {
        let mut languages = BTreeMap::<_, Vec<_>>::new();
        for code in &self.uncompiled {
            languages.entry(code.language).or_default().extend(code.arch.as_deref());
        }
        let phrases = languages.into_iter().map(|(language, mut archs)| {
            archs.sort_by_key(|arch| arch.len());
            match archs.is_empty() {
                true => language.to_owned(),
                false => format!("{language} for {}", archs.join(", ")),
            }
        });
        phrases.collect::<Vec<_>>().join(" and ")
    }

    fn why_empty(&self, file: Span<'_>) -> Error {
        match self.faults.first() {
            Some(fault) => fault.clone(),
            None if self.uncompiled.is_empty() => {
                file.fault("this file holds no GPU code: no offload bundle and no fatbin")
            }
            None => Error::new(
                ErrorKind::NoEstimate,
                format!(
                    "it holds only {}, which has no registers or occupancy until it is compiled \
                     and linked for a GPU",
                    self.uncompiled()
                ),
            ),
        }
    }
}
