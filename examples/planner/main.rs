//! A planner: ranks every way to split a matrix-vector product, then profiles the winner as a
//! real graph. Run it with `cargo run --release --example planner`.

mod matvec;

use matvec::MatVec;
use vertexcost::Result;

/// Cycles and segments of each split, the best first.
fn ranking(product: &MatVec) -> Result<Vec<(u64, u64)>> {
    let ranked = (1..1000).map(|segments| Ok((product.rank(segments)?, segments)));
    let mut ranked = ranked.collect::<Result<Vec<_>>>()?;
    ranked.sort_unstable();
    Ok(ranked)
}

fn main() -> Result<()> {
    let product = MatVec::new(10_000, 1000)?;
    let ranked = ranking(&product)?;
    let ((best, segments), (worst, _)) = (ranked[0], ranked[ranked.len() - 1]);
    println!("Best: {segments} segments at {best} cycles. Worst: {worst} cycles.\n");
    println!("{}", product.build(segments)?.profile()?);
    Ok(())
}

#[test]
fn the_tutorials_figures_are_reproduced() -> Result<()> {
    let product = MatVec::new(10_000, 1000)?;
    let ranked = ranking(&product)?;
    assert_eq!((ranked[0], ranked[998].0), ((3996, 7), 53_807));

    // Six tiles straddle two segments, so the first exchange is longer than the planner's 143.
    let profile = product.build(7)?.profile()?;
    let steps = profile
        .steps()
        .map(|step| (step.vertices(), step.exchange_cycles(), step.compute_cycles()));
    assert!(steps.eq([(70_000, 285, 3696), (10_000, 49, 108)]));
    assert_eq!(profile.cycles(), 285 + 3696 + 49 + 108);
    Ok(())
}
