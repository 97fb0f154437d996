//! The steps in program order, each as wide as its share of the time.

use super::markup::{element, text};
use crate::graph::{Event, Profile, Timeline};
use crate::report::text::{grouped, percent};

/// Events with a smaller share of the program are drawn together, which bounds the page's size.
const NARROWEST: f64 = 0.001;

pub(super) fn of(profile: &Profile) -> String {
    let drawn = row(profile, &profile.timeline, 1.0);
    if drawn.is_empty() {
        return drawn;
    }
    let note = "In program order. A repeat's body is drawn once, stretched over all its runs.";
    element("div", "class=\"timeline\"", &drawn) + &element("p", "", note)
}

/// `runs` is how often the program runs this timeline.
fn row(profile: &Profile, timeline: &Timeline, runs: f64) -> String {
    let cycles_of = |event: &Event| event.cycles(|step| profile.step(step).cycles());
    let whole: f64 = timeline.0.iter().map(|event| cycles_of(event) as f64).sum();
    let block = |label: &str, cycles: u64, inside: &str| {
        let share = percent(runs * cycles as f64, profile.cycles() as f64);
        let (label, width) = (text(label), 100.0 * cycles as f64 / whole);
        let attributes = format!(
            "style=\"width:{width:.3}%\" title=\"{label}: {} cycles, {share} of the program\"",
            grouped(cycles)
        );
        element("div", &attributes, &(element("span", "", &label) + &element("div", "", inside)))
    };
    let narrow_block = |cycles| {
        if cycles > 0 {
            block("short steps", cycles, "<i class=\"control\"></i>")
        } else {
            String::new()
        }
    };

    let (mut drawn, mut narrow) = (String::new(), 0);
    for event in &timeline.0 {
        let cycles = cycles_of(event);
        if runs * (cycles as f64) <= NARROWEST * profile.cycles() as f64 {
            narrow += cycles;
            continue;
        }
        drawn += &narrow_block(std::mem::take(&mut narrow));
        drawn += &match event {
            Event::Step(step) => {
                let step = profile.step(*step);
                let phases = step.phases().map(|(phase, part)| {
                    format!(
                        "<i class=\"{phase}\" style=\"width:{}\"></i>",
                        percent(part as f64, cycles as f64)
                    )
                });
                block(step.name(), cycles, &phases.concat())
            }
            Event::Decide(_) => block("branch", cycles, "<i class=\"control\"></i>"),
            Event::Repeat(times, _, body) => block(
                &format!("repeat {}", grouped(*times)),
                cycles,
                &row(profile, body, runs * *times as f64),
            ),
        };
    }
    drawn + &narrow_block(narrow)
}
