//! Weekly patterns: opening hours, and weeks of five or six days.

use super::steps::Grid;
use super::{DAY, WEEK, gaps};

/// A time counts as closed if missing rows alone would leave one empty less often than this.
const CHANCE: f64 = 0.1;
/// A day of the week may be closed although one in this many has rows, such as for stocktaking.
const CLOSED_DAYS_PER_EXCEPTION: i64 = 10;
/// A week is searched only if it has at most this many steps for each row of the series.
const MOST_STEPS_PER_ROW: f64 = 200.0;
const DAY_NAMES: [&str; 7] = [
    "Mondays",
    "Tuesdays",
    "Wednesdays",
    "Thursdays",
    "Fridays",
    "Saturdays",
    "Sundays",
];
const SATURDAY: usize = 5;

/// The steps of a grid that are open, which are the same in every week.
#[derive(Clone, Debug)]
pub(super) struct Week {
    /// Its slot 0 is the first of a Monday.
    grid: Grid,
    per_day: i64,
    /// The open slots of the grid's first week, in order. There is at least one.
    open: Vec<i64>,
}

/// How often each place of a cycle is passed by some rising numbers, and how often it is hit.
struct Cycle {
    passes: Vec<i64>,
    hits: Vec<i64>,
}

impl Cycle {
    fn new(numbers: &[i64], period: i64) -> Self {
        let first = numbers[0];
        let last = numbers[numbers.len() - 1];
        let passes =
            |place: i64| (last - place).div_euclid(period) - (first - 1 - place).div_euclid(period);
        let mut hits = vec![0; period as usize];
        for number in numbers {
            hits[number.rem_euclid(period) as usize] += 1;
        }
        Self {
            passes: (0..period).map(passes).collect(),
            hits,
        }
    }

    /// For each place, whether it is empty too often for that to be chance. `is_exception` says
    /// whether the hits of a place are few enough to leave it closed.
    fn closed(&self, is_exception: impl Fn(usize) -> bool) -> Vec<bool> {
        let places = 0..self.hits.len();
        let is_unused = |&place: &usize| self.hits[place] == 0 || is_exception(place);
        let open = || places.clone().filter(|place| !is_unused(place));
        let passes: i64 = open().map(|place| self.passes[place]).sum();
        let hits: i64 = open().map(|place| self.hits[place]).sum();
        // Laplace's rule of succession, since a short series may lack no row by luck.
        let missing_share = (passes - hits + 1) as f64 / (passes + 2) as f64;
        let is_closed = |place: usize| {
            let passes = self.passes[place] as f64;
            let hits = self.hits[place] as f64;
            // The first factor is at least the number of ways to place the hits.
            let surprise = hits * passes.ln() + (passes - hits) * missing_share.ln();
            is_unused(&place) && passes > 1.0 && places.len() as f64 * surprise.exp() < CHANCE
        };
        places.clone().map(is_closed).collect()
    }
}

fn distinct(numbers: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut numbers = Vec::from_iter(numbers);
    numbers.dedup();
    numbers
}

/// For each day from Monday, whether it is closed. Weekends are so usual that one is enough.
fn closed_days(slots: &[i64], per_day: i64) -> Vec<bool> {
    let days = distinct(slots.iter().map(|slot| slot.div_euclid(per_day)));
    let week = Cycle::new(&days, 7);
    let last_day = days[days.len() - 1];
    let is_exception = |day: usize| {
        // A day that has only just begun to open stays open.
        let latest = last_day - (last_day - day as i64).rem_euclid(7);
        CLOSED_DAYS_PER_EXCEPTION * week.hits[day] <= week.passes[day]
            && days.binary_search(&latest).is_err()
    };
    let mut closed = week.closed(is_exception);
    if (SATURDAY..7).all(|day| week.hits[day] == 0 && week.passes[day] > 0) {
        closed[SATURDAY..].fill(true);
    }
    closed
}

/// For each time of day, whether it is closed. Days without any row say nothing of that.
fn closed_times_of_day(slots: &[i64], per_day: i64) -> Vec<bool> {
    let days = slots.chunk_by(|a, b| a.div_euclid(per_day) == b.div_euclid(per_day));
    let end_to_end = days.zip(0..).flat_map(|(slots, day)| {
        let on_that_day = move |slot: &i64| day * per_day + slot.rem_euclid(per_day);
        slots.iter().map(on_that_day)
    });
    Cycle::new(&Vec::from_iter(end_to_end), per_day).closed(|_| false)
}

/// The longest step that divides a day and all gaps, if they are whole seconds.
pub(super) fn common_step(times: &[f64]) -> Option<f64> {
    fn greatest_divisor(a: u64, b: u64) -> u64 {
        if b == 0 {
            a
        } else {
            greatest_divisor(b, a % b)
        }
    }
    let divisor = gaps(times).try_fold(DAY as u64, |divisor, gap| {
        (gap.fract() == 0.0).then(|| greatest_divisor(gap as u64, divisor))
    });
    divisor.map(|seconds| seconds as f64)
}

impl Week {
    /// The pattern of these sorted times on a grid, if any time of the week is closed.
    pub(super) fn of(times: &[f64], grid: Grid) -> Option<Self> {
        let step = grid.step;
        if DAY % step != 0.0 || WEEK / step > MOST_STEPS_PER_ROW * times.len() as f64 {
            return None;
        }
        let per_day = (DAY / step) as i64;
        let grid = Grid {
            origin: grid.origin.rem_euclid(step),
            step,
        };
        let slots = distinct(times.iter().map(|&time| grid.slot(time)));
        let by_day = closed_days(&slots, per_day);
        let by_time_of_day = closed_times_of_day(&slots, per_day);
        let by_both = Cycle::new(&slots, 7 * per_day).closed(|_| false);
        let is_open = |&slot: &i64| {
            !by_day[(slot / per_day) as usize]
                && !by_time_of_day[(slot % per_day) as usize]
                && !by_both[slot as usize]
        };
        let open = Vec::from_iter((0..7 * per_day).filter(is_open));
        (1..by_both.len()).contains(&open.len()).then_some(Self {
            grid,
            per_day,
            open,
        })
    }

    pub(super) fn step(&self) -> f64 {
        self.grid.step
    }

    pub(super) fn is_closed(&self, time: f64) -> bool {
        let place = self.grid.slot(time).rem_euclid(7 * self.per_day);
        self.open.binary_search(&place).is_err()
    }

    pub(super) fn slot(&self, time: f64) -> i64 {
        let on_grid = self.grid.slot(time);
        let week = on_grid.div_euclid(7 * self.per_day);
        let place = on_grid.rem_euclid(7 * self.per_day);
        let open_before = self.open.partition_point(|&open| open < place);
        let later = week * self.open.len() as i64 + open_before as i64;
        let is_earlier_nearer = time - self.time(later - 1) < self.time(later) - time;
        later - i64::from(is_earlier_nearer)
    }

    pub(super) fn time(&self, slot: i64) -> f64 {
        let per_week = self.open.len() as i64;
        let place = self.open[slot.rem_euclid(per_week) as usize];
        slot.div_euclid(per_week) as f64 * WEEK + self.grid.time(place)
    }

    /// What is closed, in words that follow the step.
    pub(super) fn closures(&self) -> String {
        let open_days = distinct(self.open.iter().map(|slot| slot / self.per_day));
        let is_closed = |&(day, _): &(i64, &str)| !open_days.contains(&day);
        let closed_days = (0..).zip(DAY_NAMES).filter(is_closed);
        let mut closed = Vec::from_iter(closed_days.map(|(_, name)| name));
        if self.open.len() < open_days.len() * self.per_day as usize {
            closed.push("some times of day");
        }
        format!("without {}", closed.join(" and "))
    }
}
