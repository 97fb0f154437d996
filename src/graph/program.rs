//! Control flow.

use super::{ComputeSet, Graph, Region};
use crate::base::error::{Error, ErrorKind, Result};

const DEEPEST: usize = 64;

/// What a graph runs. A [`ComputeSet`] converts into the program that executes it.
///
/// A static model cannot see data, so you state which way each branch goes and how often each
/// loop runs.
#[derive(Clone, Debug)]
pub struct Program {
    pub(super) node: Node,
    depth: usize,
}

#[derive(Clone, Debug)]
pub(super) enum Node {
    Execute(ComputeSet),
    Transfer(Transfer),
    /// The deciding of a branch or of a loop's condition.
    Decide,
    Sequence(Vec<Program>),
    Repeat(u64, Box<Program>),
    Invalid(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Transfer {
    Copy { from: Region, to: Region },
    FromHost(Region),
    ToHost(Region),
}

impl Program {
    /// One program after another.
    pub fn sequence(steps: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let steps: Vec<Self> = steps.into_iter().map(Into::into).collect();
        let depth = steps.iter().map(|step| step.depth).max().unwrap_or(0);
        Self::nested(Node::Sequence(steps), depth)
    }

    /// `body`, `times` times. The analysis takes no longer for a billion than for one.
    pub fn repeat(times: u64, body: impl Into<Self>) -> Self {
        let body = body.into();
        let depth = body.depth;
        Self::nested(Node::Repeat(times, Box::new(body)), depth)
    }

    /// Copies a region to another of the same size and type, by exchange or within tiles.
    pub fn copy(from: impl Into<Region>, to: impl Into<Region>) -> Self {
        Self::leaf(Node::Transfer(Transfer::Copy { from: from.into(), to: to.into() }))
    }

    /// Fills a region from the host.
    pub fn from_host(region: impl Into<Region>) -> Self {
        Self::leaf(Node::Transfer(Transfer::FromHost(region.into())))
    }

    /// Sends a region to the host.
    pub fn to_host(region: impl Into<Region>) -> Self {
        Self::leaf(Node::Transfer(Transfer::ToHost(region.into())))
    }

    /// A branch that goes to the case at index `taken`.
    pub fn switch(taken: usize, cases: impl IntoIterator<Item = impl Into<Self>>) -> Self {
        let times = |index| u64::from(index == taken);
        let cases =
            cases.into_iter().enumerate().map(|(index, case)| Self::repeat(times(index), case));
        let steps: Vec<_> = std::iter::once(Self::leaf(Node::Decide)).chain(cases).collect();
        let count = steps.len() - 1;
        if taken >= count {
            let message =
                format!("a switch of {count} cases has no case {taken}; they count from 0");
            return Self::leaf(Node::Invalid(Error::new(ErrorKind::OutOfRange, message)));
        }
        Self::sequence(steps)
    }

    /// A two-way branch whose condition is `condition`.
    pub fn branch(condition: bool, then: impl Into<Self>, otherwise: impl Into<Self>) -> Self {
        Self::switch(condition.into(), [otherwise.into(), then.into()])
    }

    /// A loop whose body runs `times` times. `condition` runs before each, and once more.
    pub fn repeat_while(times: u64, condition: impl Into<Self>, body: impl Into<Self>) -> Self {
        let decide = Self::sequence([condition.into(), Self::leaf(Node::Decide)]);
        // Only how often each part runs matters, so the two need not alternate.
        Self::sequence([Self::repeat(times.saturating_add(1), decide), Self::repeat(times, body)])
    }

    fn leaf(node: Node) -> Self {
        Self { node, depth: 0 }
    }

    /// Cuts off a program that is too deep, so that nothing later recurses far.
    fn nested(node: Node, inner_depth: usize) -> Self {
        if inner_depth < DEEPEST {
            return Self { node, depth: inner_depth + 1 };
        }
        let message = format!("a program is nested at most {DEEPEST} deep");
        Self::leaf(Node::Invalid(Error::new(ErrorKind::TooLarge, message)))
    }

    pub(crate) fn check(&self, graph: &Graph) -> Result<()> {
        match &self.node {
            Node::Execute(set) => graph.members(*set).map(drop),
            Node::Transfer(transfer) => transfer.check(&graph.variables),
            Node::Decide => Ok(()),
            Node::Sequence(steps) => steps.iter().try_for_each(|step| step.check(graph)),
            Node::Repeat(_, body) => body.check(graph),
            Node::Invalid(error) => Err(error.clone()),
        }
    }
}

/// Does nothing.
impl Default for Program {
    fn default() -> Self {
        Self::leaf(Node::Sequence(Vec::new()))
    }
}

impl From<ComputeSet> for Program {
    fn from(set: ComputeSet) -> Self {
        Self::leaf(Node::Execute(set))
    }
}
