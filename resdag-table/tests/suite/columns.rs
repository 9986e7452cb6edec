//! Which columns are used, and as what.

use resdag::Model;
use resdag_table::{Dataset, Reader};

use crate::support::*;

const WINDY: &str = "y,wind,sale\n3,NE,true\n1,cv,FALSE\n4,,true\n2,NE,\n5,cv,false\n";
const TINY: &str = "cell = 'ngrc'; delays = 1; degree = 1; ridge = 1";

fn fitted(text: &str, options: &str) -> Model {
    let training = fitting(text, &format!("{TINY}; {options}")).unwrap();
    training.fit(false, &engine()).unwrap()
}

fn read_for(model: &Model, text: &str, options: &str) -> Dataset {
    let reader = Reader::remembering(&config(options), model.config(), &engine()).unwrap();
    let table = reader.parse("later", text.as_bytes()).unwrap();
    table.for_model(model.columns(), false).unwrap()
}

#[test]
fn text_drivers_become_indicators() {
    let series = first(WINDY, "drivers = ['wind', 'sale']").series;
    assert_eq!(series.names(), ["y", "wind=NE", "wind=cv", "sale"]);
    let column = |index| Vec::from_iter(series.column(index));
    assert_eq!(column(1), [1.0, 0.0, 0.0, 1.0, 0.0]);
    assert_eq!(column(2), [0.0, 1.0, 0.0, 0.0, 1.0]);
    assert!(same(&column(3), &[1.0, 0.0, 1.0, f64::NAN, 0.0]));
    assert_eq!(first(WINDY, "").series.names(), ["y"]);

    let holidays = "y,holiday\n3,0\n1,0\n4,a\n2,0\n5,0\n";
    assert_eq!(
        first(holidays, "drivers = [2]").series.names(),
        ["y", "holiday=0", "holiday=a"]
    );

    let notes = String::from_iter((0..200).map(|row| format!("{},n{row}\n", row * row % 7)));
    assert!(refusal(&format!("y,note\n{notes}"), "drivers = ['note']").contains("line 102"));
}

#[test]
fn a_model_finds_its_indicators_in_a_later_table() {
    let model = fitted(WINDY, "drivers = ['wind']");
    for (header, options) in [("wind,y", ""), ("w,y", "drivers = ['w']")] {
        let later = read_for(&model, &format!("{header}\ncv,7\nSW,9\n"), options);
        let inputs = model.columns().inputs_of(&later.series()[0]).unwrap();
        assert_eq!(inputs.values(), [7.0, 0.0, 1.0, 9.0, 0.0, 0.0]);
        assert!(warnings_among(&later.notices).contains("no indicator for \"SW\""));
    }
    let again = fitting(WINDY, &model.config().to_toml().unwrap()).unwrap();
    assert_eq!(again.config.drivers, model.config().drivers);
}

#[test]
fn a_part_of_the_date_can_be_a_driver() {
    let text = dated(
        "year,month",
        (0..14).map(|row| format!("{},{}", 2020 + row / 12, row % 12 + 1)),
    );
    let data = first(&text, "drivers = ['month']");
    assert_eq!(data.series.names(), ["month", "y"]);
    assert_eq!(times_after(&data, 1), ["2021-03"]);
}

#[test]
fn the_only_column_to_forecast_is_not_taken_for_the_time() {
    let data = first("y,u\n1,4\n2,2\n3,7\n4,1\n5,3\n6,3\n", "drivers = ['u']");
    assert!(data.timeline.is_none() && data.series.width() == 2);
}

#[test]
fn keys_are_names_whatever_they_look_like() {
    let text = "country,y\nNA,1\nNA,4\n007,2\n007,5\n7,3\n7,1\n";
    let members = fitting(text, "series_column = 1").unwrap().data.members;
    assert_eq!(keys(&members), ["NA", "007", "7"]);
    assert!(refusal("id,y\na,1\n,2\na,4\n", "series_column = 'id'").contains("line 3"));
}

#[test]
fn a_model_remembers_how_its_table_was_understood_but_not_how_it_was_written() {
    let model = fitted(
        "id;t;y\na;0;1,5\na;1;-99\na;2;3,5\na;3;1\na;4;2\na;6;4\n",
        "series_column = 1; missing = -99; resample = 2; decimal = 'comma'; delimiter = 'semicolon'",
    );
    let later = read_for(&model, "t,y,id\n0,1.5,b\n1,2.5,b\n2,-99,b\n4,7,b\n", "");
    assert_eq!(keys(&later.members), ["b"]);
    assert!(same(later.series()[0].values(), &[2.0, f64::NAN, 7.0]));
    assert_eq!(read_for(&model, "y\n1\n2\n", "").series()[0].len(), 2);
}
