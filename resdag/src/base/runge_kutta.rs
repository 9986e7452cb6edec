/// One step of the classical Runge–Kutta method, with three times the point's length of `scratch`.
///
/// `slope` takes the part of the step that has passed and a point, and writes the slope there.
pub(crate) fn step(
    point: &mut [f64],
    dt: f64,
    scratch: &mut [f64],
    mut slope: impl FnMut(f64, &[f64], &mut [f64]),
) {
    let (sum, rest) = scratch.split_at_mut(point.len());
    let (along, probe) = rest[..2 * point.len()].split_at_mut(point.len());
    slope(0.0, point, along);
    sum.copy_from_slice(along);
    for (part, weight) in [(0.5, 2.0), (0.5, 2.0), (1.0, 1.0)] {
        (0..point.len()).for_each(|at| probe[at] = point[at] + part * dt * along[at]);
        slope(part, probe, along);
        sum.iter_mut()
            .zip(&*along)
            .for_each(|(sum, along)| *sum += weight * along);
    }
    point
        .iter_mut()
        .zip(&*sum)
        .for_each(|(value, sum)| *value += dt / 6.0 * sum);
}
