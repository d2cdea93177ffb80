//! Finds where a page-touch sweep turns expensive, from its times alone.

use sgx_bench_record::{Access, Measurement, Record, Role};

use crate::rows::usage::paired_native_ns;
use crate::units;

/// The least rise of the ratio to native that is a knee. Where a buffer lies moves it far less.
const KNEE: f64 = 3.0;

/// The rise of the native time from which a step counts as the end of a cache.
const CACHE_STEP: f64 = 1.5;

/// The least rise at the end of a cache. A miss in encrypted memory costs a few times a native one,
/// and paging costs far more.
const KNEE_AT_CACHE_STEP: f64 = 8.0;

/// A working set this many times smaller than the EPC is more than a step of a sweep away from it.
const WELL_WITHIN_EPC: u64 = 4;

/// The step of a sweep at which the runtime gets slow and native does not.
pub struct Knee {
    below: Point,
    above: Point,
    /// Whether the runtime has an EPC, real or emulated, that can explain it.
    is_epc: bool,
}

#[derive(Clone, Copy)]
struct Point {
    size_bytes: u64,
    time_ns: f64,
    native_ns: Option<f64>,
}

impl Point {
    fn cost(&self) -> f64 {
        self.time_ns / self.native_ns.unwrap_or(1.0)
    }
}

/// Whether a sweep is one in which a knee is looked for.
pub fn applies_to(result: &Measurement) -> bool {
    matches!(
        result.role(),
        Role::Access(Access::Sequential | Access::Random)
    ) && !result.runtime.is_native()
}

/// What a sweep shows.
pub enum Outcome {
    Knee(Knee),
    /// No knee up to this size in bytes.
    Flat(u64),
    /// Too few sizes, or nothing native that tells a cache from the EPC.
    Unknown,
}

/// Looks at the results of one benchmark in one runtime.
pub fn find(record: &Record, sweep: &[&Measurement]) -> Outcome {
    let mut points: Vec<Point> = sweep
        .iter()
        .filter_map(|result| point(record, result))
        .collect();
    points.sort_by_key(|point| point.size_bytes);
    let emulated = sweep.iter().any(|result| result.is_emulated());
    if emulated && points.iter().any(|point| point.native_ns.is_none()) {
        points.iter_mut().for_each(|point| point.native_ns = None);
    } else {
        points.retain(|point| point.native_ns.is_some());
    }
    let [_, .., largest] = points[..] else {
        return Outcome::Unknown;
    };
    let steepest = (1..points.len())
        .filter_map(|step| Some((step, lasting_rise(&points, step)?)))
        .max_by(|a, b| a.1.total_cmp(&b.1));
    let Some((step, _)) = steepest else {
        return Outcome::Flat(largest.size_bytes);
    };
    let (below, above) = (points[step - 1], points[step]);
    let near_epc = record
        .machine
        .epc_bytes
        .is_none_or(|epc| above.size_bytes > epc / WELL_WITHIN_EPC);
    let is_epc = emulated || (sweep[0].runtime.is_hardware() && near_epc);
    Outcome::Knee(Knee {
        below,
        above,
        is_epc,
    })
}

fn point(record: &Record, result: &Measurement) -> Option<Point> {
    Some(Point {
        size_bytes: result.benchmark.size?,
        time_ns: result.time_ns()?,
        native_ns: paired_native_ns(record, result),
    })
}

/// By how much the cost rises into `points[step]` and stays risen, if that is enough for a knee.
fn lasting_rise(points: &[Point], step: usize) -> Option<f64> {
    // Two points on the near side and all on the far side: one stray result makes no knee.
    let before = points[step.saturating_sub(2)..step]
        .iter()
        .map(Point::cost)
        .reduce(f64::max)?;
    let after = points[step..].iter().map(Point::cost).reduce(f64::min)?;
    let natives = points[step - 1].native_ns.zip(points[step].native_ns);
    let native_is_level = natives.is_some_and(|(below, above)| above / below < CACHE_STEP);
    let least = if native_is_level {
        KNEE
    } else {
        KNEE_AT_CACHE_STEP
    };
    let rise = after / before;
    (rise >= least && points[step].time_ns >= KNEE * points[step - 1].time_ns).then_some(rise)
}

impl Outcome {
    /// The finding in words, about `subject`.
    pub fn in_words(&self, subject: &str) -> Option<String> {
        match self {
            Self::Unknown => None,
            Self::Flat(size_bytes) => Some(format!(
                "{subject} shows no knee of its own up to {}.",
                units::bytes(*size_bytes)
            )),
            Self::Knee(Knee {
                below,
                above,
                is_epc,
            }) => Some(format!(
                "{subject} has {} between {} and {}: a page goes from {} to {}.",
                if *is_epc {
                    "its EPC knee"
                } else {
                    "a knee that no known EPC explains"
                },
                units::bytes(below.size_bytes),
                units::bytes(above.size_bytes),
                units::time(below.time_ns),
                units::time(above.time_ns),
            )),
        }
    }
}
