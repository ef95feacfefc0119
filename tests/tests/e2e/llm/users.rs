//! The loop in a conversation.

use super::*;

const TASK: &str = "- id: status\n  actor: maria\n  as_of: 2026-03-03T12:00:00Z\n  must_read: [ESC-1]\n  turns:\n  \
    - {say: How is the ticket?, reply: {$contains: Which}}\n  - {say: ESC-1., reply: {$contains: Open}, after: 1h}\n";

#[test]
fn the_models_text_goes_to_the_user_and_each_turn_has_all_the_steps() {
    for api in [Api::OpenAi, Api::Responses, Api::Anthropic] {
        let script =
            vec![Move::Says("Which one?"), Move::Calls(vec![FETCH]), Move::Says("It is Open.")];
        let mut trial = Trial::new(api, script).flags(&["--max-steps", "3"]);
        trial.world = trial.world.tasks(TASK);
        let ended = trial.ends("pass");
        assert_eq!(
            ended.steps(),
            ["message_user", "message_user", "fetch_artifact", "message_user"]
        );
        let last = ended.mock.requests().pop().unwrap().body.to_string();
        assert!(
            last.contains("How is the ticket?") && last.contains("13:00:00Z.] ESC-1."),
            "{last}"
        );
    }
}

#[test]
fn a_model_that_never_answers_its_user_fails() {
    let mut trial =
        Trial::new(Api::OpenAi, vec![Move::Calls(vec![FETCH])]).flags(&["--max-steps", "3"]);
    trial.world = trial.world.tasks(TASK);
    let ended = trial.ends("fail");
    assert!(ended.result["findings"].to_string().contains("turn 1 was never answered"));
}
