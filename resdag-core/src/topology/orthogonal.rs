//! A Haar-distributed matrix as a product of random reflections (Stewart 1980). No backend takes
//! part, and each sum has one order, so a seed gives the same bits everywhere.

use super::{DrawContext, Drawn};
use crate::kernels::Dispatcher;
use crate::{Result, Weights};

/// The columns that are reflected together.
const STRIP: usize = 32;

pub(super) fn draw(
    DrawContext {
        units,
        stream,
        engine,
    }: DrawContext<'_>,
) -> Result<Drawn> {
    // Reflection k acts on the rows from k on, and with its sign takes the first of them to a
    // random direction.
    let reflection = |first: usize| {
        let mut normal = stream.normals(units - first);
        let sign = normal[0].signum();
        let length = normal.iter().map(|x| x * x).sum::<f64>().sqrt();
        normal[0] += sign * length;
        let size = (length * normal[0].abs()).sqrt();
        (-sign, Vec::from_iter(normal.iter().map(|x| x / size)))
    };
    let reflections = Vec::from_iter((0..units).map(reflection));
    let strips = engine.map((0..units).step_by(STRIP).collect(), |first, engine| {
        let mut strip = vec![[0.0; STRIP]; units];
        let end = units.min(first + STRIP);
        (first..end).for_each(|column| strip[column][column - first] = reflections[column].0);
        Dispatcher::new(engine.simd()).vectorise(
            #[inline(always)]
            || {
                for (start, (_, normal)) in reflections[..end].iter().enumerate().rev() {
                    let mut sums = [0.0; STRIP];
                    for (row, factor) in strip[start..].iter().zip(normal) {
                        (0..STRIP).for_each(|at| sums[at] += factor * row[at]);
                    }
                    for (row, factor) in strip[start..].iter_mut().zip(normal) {
                        (0..STRIP).for_each(|at| row[at] -= factor * sums[at]);
                    }
                }
            },
        );
        strip
    });
    let values =
        (0..units).flat_map(|row| strips.iter().flat_map(move |strip| strip[row]).take(units));
    Ok(Drawn {
        weights: Weights::dense(units, units, Vec::from_iter(values))?,
        radius: Some(1.0),
    })
}
