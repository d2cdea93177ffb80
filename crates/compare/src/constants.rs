//! Every constant of the gate.

/// The share of comparisons of one build that may raise an alarm, over all their ratios together.
/// All the times get the same again.
pub const FALSE_ALARMS: f64 = 0.05;

/// The fewest rounds in each record from which noise is taken. A benchmark with two modes can have
/// all its old rounds in one and all its new rounds in the other: with six of each, once in 4,096.
pub const FEWEST_ROUNDS: usize = 6;

/// The relative change that all the ratios of a run's rounds may share, because they share a machine
/// for some minutes. The rounds cannot show it.
pub const RATIO_DRIFT: f64 = 0.01;

/// The same for times, relative to the control's. A busy neighbour slows some code more than other code.
pub const TIME_DRIFT: f64 = 0.05;

/// A benchmark whose rounds spread widely also drifts more. This share of their interquartile range is
/// added to the drift.
pub const DRIFT_PER_SPREAD: f64 = 0.5;

/// Other work on a machine only adds time. So a fastest round that takes this many times as long as the other
/// record's median round is no noise, however slow the slowest rounds are.
pub const PLAIN_FACTOR: f64 = 1.5;

/// A neighbour on the same core hardly slows the control, whose instructions wait for each other. It does slow
/// a native empty call, and ordinary code by up to that factor to this power.
pub const NEIGHBOUR_EXPONENT: f64 = 3.0;

/// The standard deviation of the relative change in a time between two records without rounds.
pub const TIME_DEVIATION_WITHOUT_ROUNDS: f64 = 0.15;

/// The same for a ratio, unless migration has supplied a larger one for its workload.
pub const RATIO_DEVIATION_WITHOUT_ROUNDS: f64 = 0.02;

/// How much a count that is no whole number may differ between two runs, which average other operations.
pub const AVERAGE_DRIFT: f64 = 0.10;

/// A simulated ratio this close to 1 holds too little of the simulator's costs to depend on them.
pub const SLIGHT_OVERHEAD: f64 = 0.02;
