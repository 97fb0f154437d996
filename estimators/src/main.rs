//! The `vertexcost` command, with the built-in estimators.

use std::process::ExitCode;

fn main() -> ExitCode {
    vertexcost::cli::run(&vertexcost_estimators::registry())
}
