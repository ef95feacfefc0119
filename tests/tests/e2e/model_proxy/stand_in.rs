//! A program in place of the provider.

use super::{provider::says, *};

#[test]
fn it_answers_whole_or_streamed_and_no_provider_is_asked() {
    let script =
        r#"cat > asked.json; test "$ASOF_MODEL_PATH" = /chat/completions && cat reply.json"#;
    let reply = json!({"choices": [{"index": 0, "message": {"role": "assistant", "content": "Mine."}, "finish_reason": "stop"}]});
    let world = world(&json!({"model": {"stand_in": ["sh", "-c", script]}}).to_string())
        .file("reply.json", reply.to_string());
    let provider = Provider::saying(vec![says("The provider's.")]);
    let server = serve(&world, &provider);
    let run = server.start("t");
    assert_eq!(ask(&run, "Whose?").ok(), reply);
    assert!(world.read("asked.json").contains("Whose?"));
    let stream = run.post(CHAT, json!({"messages": [], "stream": true}).to_string()).body;
    assert!(stream.contains("Mine.") && stream.ends_with("data: [DONE]\n\n"), "{stream}");
    assert_eq!((model_entries(&run).len(), run.calls().len()), (2, 0));
}

#[test]
fn its_failure_is_named_and_is_not_the_agents() {
    for (command, cause) in [
        ("[sh, -c, 'echo No rule fits >&2; exit 3']", "exit status: 3: No rule fits"),
        ("[echo, Hello]", "printed no JSON"),
        ("[./absent]", "could not start `./absent`"),
        ("[sleep, 60], timeout: 1ms", "sent nothing for 1ms"),
    ] {
        let world = world(&format!("model: {{stand_in: {command}}}"));
        let provider = Provider::saying(vec![says("The provider's.")]);
        let server = serve(&world, &provider);
        let run = server.start("t");
        assert!(ask(&run, "Hello?").status >= 500);
        let result = run.finish();
        assert_eq!(result["label"], "error");
        assert!(result["findings"].to_string().contains(cause), "{result}");
    }
    let world = world("model: {stand_in: stand_in.py}");
    world.asof("check").output().exits(2).says(&["config.yaml:1", "a list of words"]);
}
