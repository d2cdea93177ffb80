//! How long a block lasts, and how many units make it last that long.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use sgx_bench_process::interrupt;

use crate::subject::Subject;
use crate::trial::{LONG, SLOW, Shape};

/// A worker's block lasts this many round trips of its channel, which is then under 1% of it.
const CHANNEL_ROUND_TRIPS: u32 = 150;
/// An ECALL that encloses a block is under 1% of it, even if it costs 5 µs and the work speeds up.
const ENCLOSED: Duration = Duration::from_millis(1);
/// With the untimed work in it, a block takes at most this many times as long as it should be timed.
const MOST_STRETCH: u32 = 8;
const MOST_TRIES: u32 = 6;
/// In a block that is timed for less, the clock and the call that starts it can show.
const SHORT: Duration = Duration::from_micros(20);

/// How long this side's blocks must last.
pub fn length(subject: &Subject) -> Duration {
    let trial = &subject.trial;
    // A fresh instance has an ECALL of its own, however long the block is.
    let enclosed = trial.is_enclosed() && !matches!(trial.shape, Shape::Fresh { .. });
    let channel = subject.channel().unwrap_or_default() * CHANNEL_ROUND_TRIPS;
    trial.block.max(ENCLOSED * u32::from(enclosed)).max(channel)
}

#[derive(Clone, Copy)]
pub struct Size {
    pub units: u64,
    /// How long one unit takes by the wall clock, its untimed work included.
    pub unit: Duration,
    /// Whether untimed work keeps the timed part of a block short.
    cramped: bool,
}

impl Size {
    pub const ONE: Self = Self {
        units: 1,
        unit: Duration::ZERO,
        cramped: false,
    };

    /// The size at which a block is timed for `length`, unless its untimed work would then take too long.
    /// Finding it warms the subject.
    pub fn lasting(length: Duration, subject: &mut Subject, now: fn() -> Instant) -> Result<Self> {
        let unit = subject.trial.unit_length();
        if let Some(lengths) = subject.trial.lengths.filter(|_| unit >= LONG) {
            if lengths.starts_slowly() {
                subject.block(1)?;
            }
            return Ok(Self { unit, ..Self::ONE });
        }
        // Only a job has untimed work that grows with its operations.
        let longest = match subject.trial.shape {
            Shape::Loop | Shape::Calls { .. } => length.max(ENCLOSED) * MOST_STRETCH,
            _ => Duration::MAX,
        };
        let mut units = 1;
        loop {
            // A try may be preempted, so a short one is believed at once, and a long one is repeated.
            let (mut timed, mut wall, mut share) = (Duration::MAX, Duration::MAX, 0.0);
            for attempt in 1..=MOST_TRIES {
                interrupt::check()?;
                let start = now();
                let block = subject.block(units)?;
                (timed, wall) = (timed.min(block.elapsed), wall.min(now() - start));
                share = f64::max(
                    timed.div_duration_f64(length),
                    wall.div_duration_f64(longest),
                );
                // One unit that outlasts a block needs only a warm try to confirm it.
                let enough = if wall > SLOW || (units == 1 && share > 2.0) {
                    2
                } else {
                    3
                };
                if share < 0.25 || (attempt >= enough && (!block.disturbed || wall > LONG)) {
                    break;
                }
            }
            if share >= 0.25 {
                return Ok(Self {
                    units: (units as f64 / share).ceil() as u64,
                    unit: wall.div_f64(units as f64).max(Duration::from_nanos(1)),
                    cramped: timed.div_f64(share.min(1.0)) < SHORT,
                });
            }
            // A worker that answers without working would otherwise be asked for ever more.
            ensure!(units < 1 << 32, "its time does not grow with its work");
            units *= (0.4 / share).clamp(2.0, 16.0) as u64;
        }
    }

    pub fn note(&self) -> Option<String> {
        let note = "Its untimed set-up is so slow that few operations are timed together. Reading the \
                    clock and entering the runtime may show in this time.";
        self.cramped.then(|| note.into())
    }
}
