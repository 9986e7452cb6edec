//! Models exported to C, compiled and run.
#![cfg(unix)]

use crate::support::*;

/// Steps the model through the CSV on standard input, after a row that it must pass over.
const PROGRAM: &str = r#"
#include <math.h>
#include <stdio.h>
#define my_model_DECLARATIONS_ONLY
#include "my-model.c"

int main(void) {
    static my_model_state state;
    double row[3] = {NAN, 0, 0}, out[my_model_OUTPUTS];
    int i;
    my_model_reset(&state);
    my_model_step(&state, row, out);
    if (!isnan(out[0]) || scanf("%*s") != 0) return 1;
    while (scanf("%lf,%lf,%lf", row, row + 1, row + 2) == 3) {
        my_model_step(&state, row, out);
        for (i = 0; i < my_model_OUTPUTS; i++) printf(i ? ",%.17g" : "\n%.17g", out[i]);
    }
    return 0;
}
"#;

fn assert_agrees_with_predict(folder: &Folder, options: &str, flags: &str, tolerance: f64) {
    folder.ok(&format!("fit lorenz.csv {options} -o model"));
    folder.ok(&format!("export model -o my-model.c {flags}"));
    folder.write("main.c", PROGRAM);
    let strict = "-std=c99 -pedantic -Wall -Wextra -Werror";
    let output = folder.shell(&format!(
        "cc {strict} main.c my-model.c -lm && ./a.out <lorenz.csv"
    ));
    assert!(output.status.success(), "{options}: {output:?}");
    let expected = numbers(&unmarked(&folder.ok("predict lorenz.csv --model model")));
    assert_numbers(
        &String::from_utf8(output.stdout).unwrap(),
        &expected,
        tolerance,
    );
}

#[test]
fn the_c_code_gives_what_predict_does() {
    let folder = Folder::with_lorenz();
    folder.write(
        "lorenz.csv",
        folder.text("lorenz.csv").replacen('x', "x*/??/\\", 1),
    );
    for options in [
        "--cell esn --units 300 --topology diagonals --leak-rate 0.4",
        "--cell esn --units 3 --leak-rate 0.2,0.5,1 --drivers z --activation sigmoid --learn increment",
        "--cell esn --units 20 --targets z --activation relu --readout-input ott --scaler minmax",
        "--cell esn --units 20 --layers 2 --density 0.2 --activation sin --ensemble 2",
        "--cell esn --units 20 --embedding 3 --readout-input power --ensemble 4 --combine median",
        "--cell ngrc --delays 3 --stride 2 --degree 3 --cumulative --drivers z",
        "--cell ngrc --delays 1 --no-linear --no-constant --no-intercept",
    ] {
        assert_agrees_with_predict(&folder, &format!("{options} --ridge 1e-4"), "", 1e-9);
    }
    let small = "--cell esn --units 50 --topology diagonals --precision f32";
    assert_agrees_with_predict(&folder, small, "--precision f32", 1e-2);
    assert!(!folder.text("my-model.c").contains("tanh("));
}

#[test]
fn other_models_are_refused_by_name() {
    let folder = Folder::with_lorenz();
    for (options, name) in [
        ("--direct true", "direct model"),
        ("--cell gated --units 5", "kind gated"),
        ("--patch 1 --units 5", "kind field"),
        ("--cell esn --units 5 --equations y;z;z", "kind physics"),
    ] {
        folder.ok(&format!("fit lorenz.csv {options} -o model"));
        folder.fails("export model -o model.c", 2, &[name]);
    }
    folder.ok("fit lorenz.csv --cell esn --units 100 --input-scaling 0.001 --ridge 1e-22 -o model");
    folder.fails(
        "export model -o model.c --precision f32",
        2,
        &["larger ridge"],
    );
    folder.fails("export model -o 1st.c", 2, &["start it with a letter"]);
    assert!(!folder.path("model.c").exists());
}
