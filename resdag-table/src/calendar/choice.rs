//! Chooses the calendar of a series, and gives each row its place.

use std::borrow::Cow;
use std::rc::Rc;

use jiff::tz::TimeZone;

use super::axis::{Axis, Clock, Zone, monday_of};
use super::misfit::{Misfit, most_absent};
use super::resample::A_MONDAY;
use super::week::common_step;
use super::{Calendar, Chain, DAY, Grid, Months, Resample, Timeline, Week, zone};
use crate::time::{Detail, Stamp, Times};

/// Added to the misfit of a calendar that should lose a tie.
const TIE_BREAK: f64 = 1e-7;
/// A series keeps to the calendar of the others in its table, unless that has this many more absent
/// rows than one of its own.
const ABSENT_FOR_OWN_CALENDAR: f64 = 3.5;

/// What is known beside a series' times.
#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub zone: Option<&'a TimeZone>,
    pub resample: Option<Resample>,
    /// The timeline of a longer series of the same kind.
    pub like: Option<&'a Timeline>,
}

/// A series' rows on a timeline.
pub(crate) struct Arrangement {
    pub timeline: Timeline,
    /// For each of the given times, its row in the timeline.
    pub places: Vec<usize>,
    /// The given times that are closed, in rising order. Their places are those of a neighbour.
    pub left_out: Vec<usize>,
    /// The pairs of given times that are the same, or too close to tell apart.
    pub repeats: Vec<(usize, usize)>,
}

/// Why times are no series, and two neighbours among them that show it.
#[derive(Debug)]
pub(crate) struct Fault {
    pub kind: FaultKind,
    pub earlier: usize,
    pub later: usize,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FaultKind {
    /// All times are the same.
    NoStep,
    /// A quarter of the times or more keep to no step.
    Uneven,
    /// Most rows are absent.
    Sparse,
}

struct Entry {
    axis: Axis,
    /// The times on that axis, in the order that they were given in.
    positions: Rc<Vec<f64>>,
    calendar: Calendar,
    misfit: Misfit,
    score: f64,
}

/// The best calendar so far.
struct Contest<'a> {
    times: &'a Times,
    rules: Rules<'a>,
    best: Option<Entry>,
}

impl Contest<'_> {
    fn is_settled(&self) -> bool {
        self.best.as_ref().is_some_and(|best| best.score <= 0.0)
    }

    /// Tries the calendars that suit the times on this axis, the plainest first. `handicap` is
    /// added to their misfit.
    fn try_axis(&mut self, axis: &Axis, handicap: impl Fn(&Calendar) -> f64) {
        if self.is_settled() {
            return;
        }
        let Some(positions) = axis.positions(self.times, self.rules.resample) else {
            return;
        };
        let positions = Rc::new(positions);
        let mut times = Cow::from(&positions[..]);
        if !times.is_sorted() {
            times.to_mut().sort_unstable_by(f64::total_cmp);
        }
        let ruler = axis.ruler();
        let shared = self.rules.like.and_then(|like| like.calendar_for(axis));
        let resample = self.rules.resample;
        let mut enter = |calendar: Calendar, is_shared: bool| {
            let misfit = Misfit::of(&times, &calendar, ruler);
            // Another series' calendar may be closed at all of these times.
            if is_shared && 2 * misfit.closed >= times.len() {
                return false;
            }
            let mut score = misfit.total() + handicap(&calendar);
            // A chain bends to any times, so it must move them less than half as far to win.
            if let Calendar::Chain(_) = calendar {
                score += misfit.shifts;
            }
            if is_shared && misfit.moved + misfit.strays + misfit.closed == 0 {
                score -= ABSENT_FOR_OWN_CALENDAR;
            }
            if self.best.as_ref().is_none_or(|best| score < best.score) {
                self.best = Some(Entry {
                    axis: axis.clone(),
                    positions: positions.clone(),
                    calendar,
                    misfit,
                    score,
                });
            }
            score <= 0.0
        };
        if let Some(shared) = shared {
            let is_own = matches!(shared, Calendar::Chain(_));
            if !is_own && enter(shared.clone(), true)
                || enter(shared.through(times[times.len() - 1]), true)
            {
                return;
            }
        }
        match resample {
            Some(step) => calendars_with_step(step, &times, axis).any(|own| enter(own, false)),
            None => calendars_for(&times, axis).any(|own| enter(own, false)),
        };
    }

    /// Tries both ways to count time. Hours and minutes usually go on through a change of the
    /// clock, while days, opening hours and months follow it.
    fn try_clocks(&mut self, stamps: &[Stamp]) {
        let like = self.rules.like.and_then(|like| like.axis.clock());
        let latest = stamps.iter().map(|stamp| stamp.local.date()).max();
        // Seconds are most exact near the epoch.
        let own_epoch = monday_of(latest.unwrap_or(A_MONDAY));
        let epoch = like.map_or(own_epoch, |like| like.epoch);
        let resample = self.rules.resample;
        let axis = |is_elapsed: bool, zone: Option<Zone>| {
            Axis::Clock(Clock::new(stamps, epoch, is_elapsed, zone, resample))
        };
        let is_short_step = |calendar: &Calendar| {
            matches!(calendar, Calendar::Grid(_) | Calendar::Chain(_)) && calendar.step() < DAY
        };
        let unless = |is_usual: bool| if is_usual { 0.0 } else { TIE_BREAK };

        let has_hours = stamps.iter().any(|stamp| stamp.detail == Detail::Time);
        let given_zone = self.rules.zone.map(|rules| Zone {
            rules: rules.clone(),
            is_guessed: false,
        });
        let zone = given_zone.or_else(|| like?.zone.clone());
        let knows_offsets = zone.is_some() || stamps.iter().any(|stamp| stamp.offset.is_some());
        if has_hours && knows_offsets {
            self.try_axis(&axis(true, zone.clone()), |own| unless(is_short_step(own)));
            self.try_axis(&axis(false, zone), |own| unless(!is_short_step(own)));
            return;
        }
        self.try_axis(&axis(false, None), |_| 0.0);
        if has_hours
            && !self.is_settled()
            && let Some(rules) = zone::likely_zone(stamps)
        {
            let guess = Zone {
                rules,
                is_guessed: true,
            };
            self.try_axis(&axis(true, Some(guess)), |_| TIE_BREAK);
        }
    }
}

/// The calendars that sorted times may be on. Each is worked out only when it is asked for.
fn calendars_for(times: &[f64], axis: &Axis) -> impl Iterator<Item = Calendar> {
    let ruler = axis.ruler();
    let dated = axis.clock().filter(|clock| clock.detail != Detail::Clock);
    let months = dated.and_then(|clock| Months::of(times, clock.epoch));
    let (plain_months, other_months) = match months {
        Some(months) if months.is_plain() => (Some(months), None),
        months => (None, months),
    };
    let steps = ruler.likely_steps(times);
    let grid = move |step: f64| Grid::around(times, step, ruler);
    let grids = steps.clone().into_iter().map(grid).map(Calendar::Grid);
    let week_steps = steps.clone().into_iter().filter(move |_| dated.is_some());
    let weeks = week_steps
        .chain(dated.into_iter().filter_map(|_| common_step(times)))
        .filter_map(move |step| Week::of(times, grid(step)));
    let chains = steps
        .into_iter()
        .filter_map(|step| Chain::along(times, step));
    let plain_months = plain_months.into_iter().map(Calendar::Months);
    plain_months
        .chain(grids)
        .chain(other_months.map(Calendar::Months))
        .chain(weeks.map(Calendar::Week))
        .chain(chains.map(Calendar::Chain))
}

/// The calendars of sorted times that are each the start of an interval.
fn calendars_with_step(
    step: Resample,
    times: &[f64],
    axis: &Axis,
) -> impl Iterator<Item = Calendar> {
    let grid = |step: f64| Grid {
        origin: times[times.len() - 1],
        step,
    };
    let mut calendars = Vec::new();
    match (step, axis.clock()) {
        (Resample::Months(every), Some(clock)) => {
            calendars.push(Calendar::Months(Months::starts(clock.epoch, every)));
        }
        (Resample::Duration(step), Some(clock)) => {
            let grid = grid(step.as_secs_f64());
            calendars.push(Calendar::Grid(grid));
            if clock.detail != Detail::Clock {
                calendars.extend(Week::of(times, grid).map(Calendar::Week));
            }
        }
        (Resample::Number(step), None) => calendars.push(Calendar::Grid(grid(step))),
        _ => {}
    }
    calendars.into_iter()
}

/// Puts times, of which there must be one, on the calendar that they have the least misfit with.
pub(crate) fn arrange(times: &Times, rules: Rules<'_>) -> Result<Arrangement, Fault> {
    let mut contest = Contest {
        times,
        rules,
        best: None,
    };
    match times {
        Times::Numbers(numbers) => {
            contest.try_axis(&Axis::of_numbers(numbers, rules.resample), |_| 0.0);
        }
        Times::Stamps(stamps) => contest.try_clocks(stamps),
    }
    let Some(Entry {
        axis,
        positions,
        calendar,
        misfit,
        ..
    }) = contest.best
    else {
        return Err(Fault {
            kind: FaultKind::NoStep,
            earlier: 0,
            later: 1.min(times.len() - 1),
        });
    };

    if let Some(kind) = fault_kind(&misfit, &positions, rules) {
        return Err(worst_gap(kind, &positions, calendar.step()));
    }
    let is_open = |time: &f64| misfit.closed == 0 || !calendar.is_closed(*time);
    let open = || positions.iter().copied().filter(is_open);
    let first_slot = calendar.slot(open().fold(f64::INFINITY, f64::min));
    let last_slot = calendar
        .slot(open().fold(f64::NEG_INFINITY, f64::max))
        .max(first_slot);
    let place =
        |&time: &f64| (calendar.slot(time).clamp(first_slot, last_slot) - first_slot) as usize;
    let places = Vec::from_iter(positions.iter().map(place));
    let left_out = Vec::from_iter((0..places.len()).filter(|&index| !is_open(&positions[index])));
    let mut repeats = match rules.resample {
        _ if misfit.merged == 0 => Vec::new(),
        Some(_) => equal_pairs(&axis.positions(times, None).unwrap_or_default()),
        None => equal_pairs(&Vec::from_iter(places.iter().map(|&place| place as f64))),
    };
    repeats.retain(|&(a, b)| is_open(&positions[a]) && is_open(&positions[b]));
    let timeline = Timeline {
        name: String::new(),
        columns: Vec::new(),
        axis,
        calendar,
        resample: rules.resample,
        first_slot,
        rows: (last_slot - first_slot) as usize + 1,
        misfit,
    };
    Ok(Arrangement {
        timeline,
        places,
        left_out,
        repeats,
    })
}

fn fault_kind(misfit: &Misfit, positions: &[f64], rules: Rules<'_>) -> Option<FaultKind> {
    let rows = positions.len();
    if misfit.absent > most_absent(rows) {
        Some(FaultKind::Sparse)
    } else if rules.resample.is_none() && 4 * misfit.strays >= rows {
        Some(FaultKind::Uneven)
    } else {
        None
    }
}

/// The indices of the values, from the least value to the greatest.
fn rising_order(values: &[f64]) -> Vec<usize> {
    let mut order = Vec::from_iter(0..values.len());
    order.sort_by(|&a, &b| values[a].total_cmp(&values[b]));
    order
}

fn equal_pairs(values: &[f64]) -> Vec<(usize, usize)> {
    let order = rising_order(values);
    let neighbours = order.array_windows().map(|&[a, b]| (a, b));
    neighbours
        .filter(|&(a, b)| values[a] == values[b])
        .collect()
}

/// The fault at the longest gap, or at the one that is furthest from a whole number of steps.
fn worst_gap(kind: FaultKind, positions: &[f64], step: f64) -> Fault {
    let badness = |&&[earlier, later]: &&[usize; 2]| {
        let steps = (positions[later] - positions[earlier]) / step;
        match kind {
            FaultKind::Uneven if steps > 0.0 => (steps - steps.round().max(1.0)).abs(),
            _ => steps,
        }
    };
    let order = rising_order(positions);
    let neighbours = order.array_windows().rev();
    let worst = neighbours.max_by(|a, b| badness(a).total_cmp(&badness(b)));
    let [earlier, later] = worst.copied().unwrap_or_default();
    Fault {
        kind,
        earlier,
        later,
    }
}
