//! The part of a result that a diff reads.

use serde::Deserialize;

use crate::base::entries::Entries;
use crate::cost::Setting;
use crate::graph::Profile;
use crate::model::Unit;
use crate::study::{SweepRow, SweepTable};

/// One side of a [`Diff`](super::Diff): a [`Profile`], a [`SweepTable`], or what `estimate`,
/// `sweep` or `batch` printed with `--json`.
#[derive(Clone, Debug)]
pub struct SavedResult(pub(crate) Content);

#[derive(Clone, Debug)]
pub(crate) enum Content {
    Profile(Box<Profile>),
    Sweep(Vec<Point>),
    Batch(Vec<Point>),
}

/// A row of a sweep or a line of a batch. Keys that a later release adds are passed over.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, expecting = "an estimate")]
pub(crate) struct Point {
    pub(super) codelet: String,
    pub(super) target: String,
    pub(super) parameters: Entries<String, Setting>,
    pub(super) clock_cycles: Option<u64>,
    pub(super) unit: Option<Unit>,
    pub(super) terms: Entries<String, u64>,
    pub(super) caveats: Vec<String>,
    error: Option<String>,
}

impl Point {
    /// Every key has a default, so any other object would pass for a point without this.
    pub(crate) fn is_estimate_or_error(&self) -> bool {
        self.error.is_some() || (self.clock_cycles.is_some() && self.unit.is_some())
    }

    fn of(row: &SweepRow) -> Self {
        let settings = row.settings().map(|(name, setting)| (name.to_owned(), setting.clone()));
        let place = Self {
            codelet: row.codelet().to_owned(),
            target: row.target().name().to_owned(),
            parameters: Entries(settings.collect()),
            ..Self::default()
        };
        match row.estimate() {
            Ok(estimate) => Self {
                clock_cycles: Some(estimate.clock_cycles()),
                unit: Some(estimate.unit()),
                terms: Entries(estimate.terms().map(|(name, n)| (name.to_owned(), n)).collect()),
                caveats: estimate.caveats().map(str::to_owned).collect(),
                ..place
            },
            Err(error) => Self { error: Some(error.to_string()), ..place },
        }
    }
}

impl Content {
    /// The command that prints this sort of result.
    pub(super) fn command(&self) -> &'static str {
        match self {
            Self::Profile(_) => "estimate",
            Self::Sweep(_) => "sweep",
            Self::Batch(_) => "batch",
        }
    }
}

impl From<&Profile> for SavedResult {
    fn from(profile: &Profile) -> Self {
        Self(Content::Profile(Box::new(profile.clone())))
    }
}

impl From<&SweepTable> for SavedResult {
    fn from(table: &SweepTable) -> Self {
        Self(Content::Sweep(table.rows().iter().map(Point::of).collect()))
    }
}
