//! Calendars with one fixed step, and how that step is found.

use std::f64::consts::TAU;

use super::misfit::most_absent;
use super::{DAY, HOUR, MINUTE, gaps, quantile};

/// Gaps that differ from the usual one by less than this share of it are single steps.
const SINGLE_STEP: f64 = 0.6;
/// The step is taken from this many of the latest times.
const STEP_SAMPLE: usize = 200_000;
/// A grid's phase is taken from this many of the latest times.
const PHASE_SAMPLE: usize = 1_000;
/// Times that are off whole steps by less than this share of one are even.
const EVENNESS: f64 = 0.05;

/// How times are written, which says what counts as a round or an exact number.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ruler {
    /// The value of the last digit.
    pub resolution: f64,
    pub is_in_seconds: bool,
}

impl Ruler {
    /// The roundest number within `tolerance` of `value`.
    fn round(self, value: f64, tolerance: f64) -> f64 {
        let (durations, largest_power): (&[f64], i32) = if self.is_in_seconds {
            (&[DAY, HOUR, 5.0 * MINUTE, MINUTE, 5.0], 0)
        } else {
            (&[], (value.abs() + tolerance).log10().ceil() as i32)
        };
        let powers = (0..18).map(|below| 10f64.powi(largest_power.saturating_sub(below)));
        let units = durations.iter().copied().chain(powers);
        units
            .map(|unit| (value / unit).round() * unit)
            .find(|round| (round - value).abs() <= tolerance)
            .unwrap_or(value)
    }

    /// The mean of the gaps that are about `typical`, as a round number if their scatter allows.
    fn step_near(self, gaps: &[f64], typical: f64) -> f64 {
        let band = (1.0 - SINGLE_STEP) * typical..=(1.0 + SINGLE_STEP) * typical;
        let singles = || gaps.iter().copied().filter(|gap| band.contains(gap));
        let count = singles().count() as f64;
        let mean = typical + singles().map(|gap| gap - typical).sum::<f64>() / count;
        let spread = singles().fold(typical, f64::max) - singles().fold(typical, f64::min);
        // Twelfths that are written as 0.08 and 0.09 average out to the true step.
        let is_rounding = spread <= 1.5 * self.resolution;
        // The gaps of a stretch at another rate must not pull the step of the others.
        if !is_rounding && 2.0 * singles().filter(|&gap| gap == typical).count() as f64 > count {
            return typical;
        }
        let squares: f64 = singles().map(|gap| (gap - mean).powi(2)).sum();
        let doubt = if is_rounding {
            0.0
        } else {
            3.0 * squares.sqrt() / count
        };
        self.round(mean, doubt.min(0.1 * mean).max(1e-9 * mean))
    }

    /// The steps that sorted times may have. There are none unless two times differ.
    pub(super) fn likely_steps(self, times: &[f64]) -> Vec<f64> {
        let times = &times[times.len().saturating_sub(STEP_SAMPLE)..];
        let mut gaps = Vec::from_iter(gaps(times));
        if gaps.is_empty() {
            return Vec::new();
        }
        let short = quantile(&mut gaps, 0.1);
        let fine = self.step_near(&gaps, short);
        let steps: f64 = gaps.iter().map(|gap| gap / fine).sum();
        let offs: f64 = gaps.iter().map(|gap| off_whole(gap / fine)).sum();
        // A longer step would merge rows that the short one leaves as they are.
        if offs < EVENNESS * gaps.len() as f64
            && steps <= (times.len() + most_absent(times.len())) as f64
        {
            return vec![fine];
        }
        let median = quantile(&mut gaps, 0.5);
        let mut both = vec![fine, self.step_near(&gaps, median)];
        both.dedup();
        both
    }
}

fn off_whole(steps: f64) -> f64 {
    (steps - steps.round()).abs()
}

/// Whether sorted numbers rise by whole steps, and mostly by one. A few may repeat.
pub(crate) fn is_even(times: &[f64]) -> bool {
    let mut gaps = Vec::from_iter(gaps(times));
    if gaps.is_empty() {
        return false;
    }
    let ruler = Ruler {
        resolution: f64::INFINITY,
        is_in_seconds: false,
    };
    let short = quantile(&mut gaps, 0.1);
    let step = ruler.step_near(&gaps, short);
    let multiples = || gaps.iter().map(|gap| gap / step);
    let singles = multiples().filter(|steps| steps.round() == 1.0).count();
    // The step is only an estimate, whose error a long gap multiplies.
    let is_whole = |steps: f64| off_whole(steps) < EVENNESS * (0.9 + 0.1 * steps) && steps > 0.5;
    3 * singles >= 2 * (times.len() - 1) && multiples().all(is_whole)
}

/// Slots at whole steps from an origin.
#[derive(Clone, Copy, Debug)]
pub(super) struct Grid {
    pub origin: f64,
    pub step: f64,
}

impl Grid {
    /// The grid that the latest of these sorted times lie around, at round times if they allow.
    pub(super) fn around(times: &[f64], step: f64, ruler: Ruler) -> Self {
        let recent = &times[times.len().saturating_sub(PHASE_SAMPLE)..];
        let last = recent[recent.len() - 1];
        // The last time may be far off, so phases are measured from their circular mean.
        let angles = || recent.iter().map(|time| TAU * (time - last) / step);
        let mean_angle = f64::atan2(angles().map(f64::sin).sum(), angles().map(f64::cos).sum());
        let rough = Self {
            origin: last + mean_angle / TAU * step,
            step,
        };
        let beside_last = |&time: &f64| time - rough.slot(time) as f64 * step;
        let mut phases = Vec::from_iter(recent.iter().map(beside_last));
        let median = quantile(&mut phases, 0.5);
        let scatter = quantile(&mut phases, 0.75) - quantile(&mut phases, 0.25);
        let doubt = (1.5 * scatter).min(0.15 * step);
        let on_the_step = (median / step).round() * step;
        let origin = if (on_the_step - median).abs() <= doubt {
            on_the_step
        } else {
            ruler.round(median, doubt)
        };
        Self { origin, step }
    }

    pub(super) fn slot(&self, time: f64) -> i64 {
        // The bound leaves room to subtract slots.
        const FURTHEST: f64 = 1e18;
        let steps = (time - self.origin) / self.step;
        (steps + 0.5).floor().clamp(-FURTHEST, FURTHEST) as i64
    }

    pub(super) fn time(&self, slot: i64) -> f64 {
        self.origin + slot as f64 * self.step
    }
}

/// Slots that each follow the one before by about a step, for a clock that drifts or restarts.
#[derive(Clone, Debug)]
pub(super) struct Chain {
    /// The time of each slot from 0, of which there is at least one.
    times: Vec<f64>,
    pub step: f64,
}

impl Chain {
    /// `None` if too many rows would be absent between these sorted times.
    pub(super) fn along(times: &[f64], step: f64) -> Option<Self> {
        let most_slots = times.len() + most_absent(times.len());
        let mut last = times[0];
        let mut slots = vec![last];
        for &time in times {
            let steps = ((time - last) / step).round() as usize;
            if slots.len().saturating_add(steps) > most_slots {
                return None;
            }
            if steps > 0 {
                slots.extend((1..steps).map(|absent| last + absent as f64 * step));
                slots.push(time);
                last = time;
            }
        }
        Some(Self { times: slots, step })
    }

    /// The grid that continues the chain beyond one of its ends.
    fn beyond(&self, end: usize) -> Grid {
        Grid {
            origin: self.times[end],
            step: self.step,
        }
    }

    pub(super) fn slot(&self, time: f64) -> i64 {
        let last = self.times.len() - 1;
        match self.times.partition_point(|&own| own < time) {
            0 => self.beyond(0).slot(time),
            later if later > last => last as i64 + self.beyond(last).slot(time),
            later if time - self.times[later - 1] < self.times[later] - time => later as i64 - 1,
            later => later as i64,
        }
    }

    pub(super) fn time(&self, slot: i64) -> f64 {
        let nearest = slot.clamp(0, self.times.len() as i64 - 1);
        self.beyond(nearest as usize).time(slot - nearest)
    }
}
