//! Future drivers and the truth are matched with the history by their times.

use resdag_table::Following;

use crate::support::*;

/// It ends on a Friday, and has no weekends.
const HISTORY: &str = "day,u,y\n2024-01-05,1,5\n2024-01-08,4,2\n2024-01-09,2,6\n2024-01-10,7,1\n2024-01-11,3,4\n2024-01-12,5,3\n";

fn drivers(history: &str, future: &str, needed: usize) -> Result<Following, String> {
    let options = "drivers = ['u']";
    let training = fitting(history, options)?;
    let columns = training.config.columns_in(&training.data.series()).unwrap();
    let future = table(future, options)?.drivers_after(&training.data.members, &columns, needed, 2);
    future.map_err(|error| error.to_string())
}

#[test]
fn drivers_are_those_of_the_times_to_come() {
    for future in [
        "day,u\n2024-01-15,8\n2024-01-16,9\n",
        "u,day\n9,2024-01-16\n0,2024-01-12\n0,2024-01-17\n8,2024-01-15\n",
        "day,u\n2024-01-13,0\n2024-01-14,0\n2024-01-15,8\n2024-01-16,9\n",
        "date,u\n15/01/2024,8\n16/01/2024,9\n",
        "u\n8\n9\n0\n",
        "8\n9\n",
    ] {
        assert_eq!(
            drivers(HISTORY, future, 2).unwrap().series[0].values(),
            [8.0, 9.0],
            "{future}"
        );
    }
    let either_order = drivers(
        "day,u,y\n2024-01-30,1,2\n2024-01-31,2,1\n",
        "day,u\n02/01/2024,8\n",
        1,
    );
    assert_eq!(either_order.unwrap().series[0].values(), [8.0]);
}

#[test]
fn a_row_that_is_due_and_not_there_is_named() {
    for (history, future, phrase) in [
        (HISTORY, HISTORY, "u for 2024-01-15"),
        (
            HISTORY,
            "day,u\n2024-01-15,8\n2024-01-17,9\n",
            "u for 2024-01-16",
        ),
        (
            HISTORY,
            "day,u\n2024-01-15,8\n2024-01-16,\n",
            "u for 2024-01-16",
        ),
        (
            HISTORY,
            "day,u\n2024-01-15,8\n2024-01-15,7\n2024-01-16,9\n",
            "repeated from line 2",
        ),
        ("t,u,y\n1,5,2\n2,2,1\n", "t,u\n1,8\n2,9\n", "u for 3"),
        ("u,y\n5,2\n2,1\n", "u\n8\n", "u for row 2"),
        (
            "day,u,y\n2024-01-31,1,2\n2024-02-29,2,1\n",
            "day,u\n2024-03-01,8\n2024-04-01,9\n2024-05-01,7\n",
            "u for 2024-03-31",
        ),
    ] {
        let message = drivers(history, future, 2).err().unwrap_or_default();
        assert!(message.contains(phrase), "{future}: {message}");
    }
}

#[test]
fn the_history_given_again_without_times_is_warned_of() {
    let history = "u,y\n5,2\n2,1\n4,4\n";
    let notices = drivers(history, history, 2).unwrap().notices;
    assert!(warnings_among(&notices).contains("the history's own rows"));
}

#[test]
fn the_truth_may_have_gaps_and_needs_no_drivers() {
    let training = fitting(HISTORY, "drivers = ['u']").unwrap();
    let columns = training.config.columns_in(&training.data.series()).unwrap();
    let truth = table(
        "day,y\n2024-01-12,3\n2024-01-15,8\n2024-01-17,9\n",
        "drivers = ['u']",
    )
    .unwrap();
    let truth = truth
        .truth_after(&training.data.members, &columns, 5)
        .unwrap();
    assert!(same(truth.series[0].values(), &[8.0, f64::NAN, 9.0]));
}
