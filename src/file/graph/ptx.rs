//! Codelets whose work is derived from the PTX of their binary.

use std::path::Path;

use super::declared::DeclaredCodelet;
use crate::base::error::{Error, Result};
use crate::binary::{Query, read_ptx};
use crate::cost::{CostModel, Registry};
use crate::gpu::ptx::Kernel;
use crate::model::Kind;
use crate::target::Target;

/// The model of the kernel's PTX, or else the `compiled` one, whose vertices state their work.
pub(super) fn model(
    compiled: Result<CostModel>,
    path: &Path,
    name: &str,
    declared: &DeclaredCodelet,
    registry: &Registry,
    target: &Target,
) -> Result<CostModel> {
    let has_trips = !declared.trips.0.is_empty();
    let is_registered = registry.get(name).is_ok_and(|known| known.codelet().name() == name);
    if is_registered
        || declared.kind.is_some_and(|kind| kind != Kind::Kernel)
        || !declared.same_size.is_empty()
    {
        let message = "a codelet that is registered or has `same_size` is not costed from its PTX";
        return match compiled {
            Ok(_) if has_trips => Err(Error::invalid(message).under("trips")),
            compiled => compiled,
        };
    }
    let query = Query::new(declared.kernel.as_deref().unwrap_or(name));
    let query = declared.code_object.into_iter().fold(query, Query::in_code_object);
    let kernel = query
        .on_gpu(Some(target), declared.arch.as_deref())
        .and_then(|query| read_ptx(path, &query));
    let is_text = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("ptx"));
    let kernel = match kernel {
        Ok(kernel) => Ok(with_trips(kernel, declared).map_err(|error| error.under("trips"))?),
        failure => failure,
    };
    let quoting = |error: Error, key| Error::new(error.kind(), error.to_string()).under(key);
    match (compiled, kernel) {
        (Ok(compiled), kernel) => {
            let kernel =
                kernel.map(|kernel| kernel.with_resources(*compiled.codelet().resources()));
            match kernel.and_then(|kernel| kernel.model_with(name, &declared.fields)) {
                Err(error) if has_trips => Err(quoting(error, "trips")),
                derived => Ok(derived.unwrap_or(compiled)),
            }
        }
        // Without a cubin, the file may state the registers.
        (Err(_), Ok(kernel)) if kernel.resources().registers().is_none() => {
            let model =
                kernel.with_resources(declared.resources).model_with(name, &declared.fields);
            model.map_err(|error| error.under("fields"))
        }
        (Err(_), Err(error)) if is_text => Err(quoting(error, "binary")),
        (Err(error), _) => Err(error),
    }
}

fn with_trips(mut kernel: Kernel, declared: &DeclaredCodelet) -> Result<Kernel> {
    for (line, &trips) in declared.trips.iter() {
        // Only one spelling of a number, so that two keys cannot name one line.
        let number = line.parse::<u32>().ok().filter(|number| number.to_string() == line);
        let number = number.ok_or_else(|| {
            Error::invalid("expected a line of the PTX, as in `{ 57 = 10 }`").under(line)
        })?;
        kernel = kernel.with_trips(number, trips);
    }
    kernel.check_trips().map(|()| kernel)
}
