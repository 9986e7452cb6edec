//! The R factor of a triangle stacked on a block of rows, from faer's reflectors and products.
//!
//! faer's own QR would spend most of its time on the triangle's zeros, and it drops columns below a
//! threshold that grows with the number of rows, which loses the directions that a tiny ridge
//! penalty is meant to keep.

use faer::linalg::householder::make_householder_in_place;
use faer::linalg::matmul::{dot, matmul};
use faer::linalg::triangular_solve::solve_lower_triangular_in_place;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Conj, Mat, MatMut, MatRef, Par};

use crate::view::Float;

/// The reflectors that are applied to the remaining columns together.
const BLOCK: usize = 32;
/// Up to this many columns are reflected one at a time.
const LEAF: usize = 4;

pub(crate) fn qr_update<T: Float>(mut upper: MatMut<'_, T>, mut rows: MatMut<'_, T>) {
    let size = upper.ncols();
    let mut factor = Mat::zeros(BLOCK, BLOCK);
    let mut scratch = Mat::zeros(BLOCK, size);
    for start in (0..size).step_by(BLOCK) {
        let width = BLOCK.min(size - start);
        let (triangle, beside) = upper
            .rb_mut()
            .get_mut(start..start + width, start..)
            .split_at_col_mut(width);
        let (mut panel, rest) = rows.rb_mut().get_mut(.., start..).split_at_col_mut(width);
        let mut factor = factor.get_mut(..width, ..width);
        factor_panel(triangle, panel.rb_mut(), factor.rb_mut(), scratch.as_mut());
        reflect(panel.rb(), factor.rb(), beside, rest, scratch.as_mut());
    }
}

/// Zeroes `panel` against `triangle`. Afterwards the reflectors are `I − V·F⁻¹·Vᵀ`, with
/// `V = [I; panel]` and the upper triangle of `factor` as F.
fn factor_panel<T: Float>(
    mut triangle: MatMut<'_, T>,
    mut panel: MatMut<'_, T>,
    mut factor: MatMut<'_, T>,
    mut scratch: MatMut<'_, T>,
) {
    let width = panel.ncols();
    if width <= LEAF {
        for column in 0..width {
            let (done, rest) = panel.rb_mut().split_at_col_mut(column + 1);
            let (earlier, own) = done.split_at_col_mut(column);
            let mut own = own.col_mut(0);
            // Infinite for a column that is zero already, which makes its reflector the identity.
            let tau = make_householder_in_place(&mut triangle[(column, column)], own.rb_mut()).tau;
            let overlap = |other: faer::ColRef<'_, T>| {
                dot::inner_prod(own.rb().transpose(), Conj::No, other, Conj::No)
            };
            factor[(column, column)] = tau;
            earlier
                .rb()
                .col_iter()
                .enumerate()
                .for_each(|(index, other)| factor[(index, column)] = overlap(other));
            for (index, other) in (column + 1..).zip(rest.col_iter_mut()) {
                let amount = (triangle[(column, index)] + overlap(other.rb())) / tau;
                triangle[(column, index)] -= amount;
                faer::zip!(other, own.rb())
                    .for_each(|faer::unzip!(other, own)| *other -= amount * *own);
            }
        }
        return;
    }
    let half = width / 2;
    let (first_triangle, beside, _, second_triangle) = triangle.split_at_mut(half, half);
    let (mut first_factor, between, _, second_factor) = factor.split_at_mut(half, half);
    let (mut first, mut second) = panel.split_at_col_mut(half);
    factor_panel(
        first_triangle,
        first.rb_mut(),
        first_factor.rb_mut(),
        scratch.rb_mut(),
    );
    reflect(
        first.rb(),
        first_factor.rb(),
        beside,
        second.rb_mut(),
        scratch.rb_mut(),
    );
    factor_panel(second_triangle, second.rb_mut(), second_factor, scratch);
    matmul(
        between,
        Accum::Replace,
        first.rb().transpose(),
        second.rb(),
        T::one(),
        Par::Seq,
    );
}

/// Applies a panel's reflectors to `top` stacked on `bottom`.
fn reflect<T: Float>(
    panel: MatRef<'_, T>,
    factor: MatRef<'_, T>,
    mut top: MatMut<'_, T>,
    bottom: MatMut<'_, T>,
    scratch: MatMut<'_, T>,
) {
    let mut amounts = scratch.get_mut(..top.nrows(), ..top.ncols());
    amounts.copy_from(top.rb());
    matmul(
        amounts.rb_mut(),
        Accum::Add,
        panel.transpose(),
        bottom.rb(),
        T::one(),
        Par::Seq,
    );
    solve_lower_triangular_in_place(factor.transpose(), amounts.rb_mut(), Par::Seq);
    top -= amounts.rb();
    matmul(bottom, Accum::Add, panel, amounts.rb(), -T::one(), Par::Seq);
}
