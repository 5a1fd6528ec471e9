//! What a request or a response says besides its tensors.

use tensorwire::serving::{Envelope, Parameters, Version};

use super::Fact;

pub fn facts(envelope: &Envelope) -> Vec<Fact> {
    let mut facts = vec![("model", envelope.model.clone())];
    facts.extend(envelope.version.iter().map(|version| match version {
        Version::Number(number) => ("version", number.to_string()),
        Version::Label(label) => ("version label", label.clone()),
    }));
    facts.extend([
        ("signature", envelope.signature.clone()),
        ("id", envelope.id.clone()),
        ("wanted outputs", envelope.outputs.join(", ")),
        ("parameters", listed(&envelope.parameters)),
    ]);
    for (label, all) in
        [("input", &envelope.input_parameters), ("output", &envelope.output_parameters)]
    {
        facts.extend(all.iter().map(|(name, own)| (label, format!("{name}: {}", listed(own)))));
    }
    facts
}

fn listed(parameters: &Parameters) -> String {
    Vec::from_iter(parameters.iter().map(|(name, value)| format!("{name}={value}"))).join(", ")
}
