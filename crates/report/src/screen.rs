//! The one screen with which a run ends: the overview, the advice and the failures, as far as there is room.

use sgx_bench_record::Status;
use sgx_bench_text::terminal::{WIDTH, shortened};

use crate::document::{Block, terminal};
use crate::findings::{Topic, advice};
use crate::overview::Overview;
use crate::rows::Rows;
use crate::{details, labels, units};

/// With the paths of the run's files below it, a screen has at most 40 lines.
pub const MOST_LINES: usize = 35;

/// A longer text loses its middle.
const LONGEST_TEXT: usize = 8 * WIDTH;

/// How many of the overview's lines, of the paragraphs of advice and of the failures are shown.
type Counts = [usize; 3];

/// What is left as the screen shrinks, from first to last. The advice gives way first.
const SHRINKING: [Counts; 4] = [[MOST_LINES, 3, 3], [10, 1, 2], [3, 0, 1], [0, 0, 1]];

pub(crate) fn render(rows: &Rows, topics: &[Topic]) -> String {
    let (overview, failures) = (Overview::of(rows, topics), failures(rows));
    let advice = advice::for_user_code(rows, MOST_LINES, true);
    let short = |text: &String| shortened(text, LONGEST_TEXT);
    let render = |[lines, paragraphs, failed]: Counts| {
        let heading = labels::run(rows.record).map(|line| shortened(&line, 2 * WIDTH));
        let mut blocks = Vec::from(heading.map(Block::Text));
        if lines > 0 {
            blocks.push(Block::Table(overview.for_terminal(lines)));
            blocks.extend(advice[..paragraphs].iter().map(short).map(Block::Text));
            blocks.push(overview.legend(lines));
        }
        blocks.extend(labels::warnings(rows.record));
        let (shown, rest) = failures.split_at(failed);
        blocks.extend(shown.iter().map(|(text, _)| Block::Warning(short(text))));
        let more = match rest.iter().map(|(_, count)| count).sum() {
            0 => String::new(),
            count => format!(
                "Also failed or skipped: {}. ",
                units::counted(count, "result")
            ),
        };
        blocks.push(Block::Note(
            more + "The report and --verbose have every result.",
        ));
        terminal(&blocks)
    };
    let all = [overview.lines.len(), advice.len(), failures.len()];
    let mut counts = all.map(|count| count.min(MOST_LINES));
    for fewest in SHRINKING {
        for what in [0, 1, 2] {
            while counts[what] > fewest[what] && render(counts).lines().count() > MOST_LINES {
                counts[what] -= 1;
            }
        }
    }
    render(counts)
        .split_inclusive('\n')
        .take(MOST_LINES)
        .collect()
}

/// Each reason for which results failed or were skipped, with the number of those results.
fn failures(rows: &Rows) -> Vec<(String, usize)> {
    let mut lines = Vec::new();
    for (status, word) in [(Status::Failed, "FAILED"), (Status::Skipped, "skipped")] {
        for (reason, ids) in details::reasons(rows, status) {
            let ids = Vec::from_iter(ids.iter().map(|id| shortened(id, WIDTH - 10)));
            let line = format!("{word} {}: {reason}", units::first_few(&ids));
            lines.push((line, ids.len()));
        }
    }
    lines
}
