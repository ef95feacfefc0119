# Deals and invoices.

lead_created:
  opens: {per_person: 0.16}
  cast: {seller: sales}
  draw: {customer: "{Coined} {trade}", contact: "{Given}", address: "{contact.lower}@{customer.lower}.example", component: "{feature}", value: "{40-950}00"}
  by: [seller]
  home: {new: crm}
  set:
    {title: "{customer}: {component}", type: opportunity, account: "{customer}", owner: "{seller}", stage: Prospecting, amount: "{value}", notes: "Our contact is {contact}, at {address}. {prospect} {buyer} {next_move}"}
  facts: {customer: "{customer}", seats: "{5-900}"}
  next:
    - {to: lead_qualified, chance: 0.75, hours: [2, 20]}
    - {to: deal_lost, chance: 0.15, hours: [5, 40]}

lead_qualified:
  by: [seller]
  home: {revised: crm}
  set: {stage: Qualified}
  facts: {customer: "{customer}", budget: "{40-950}00"}
  next: [{to: demo_given, chance: 0.85, hours: [3, 20]}]

demo_given:
  cast: {presenter: product}
  by: [presenter]
  home: {new: meeting}
  set:
    title: "Demo for {customer}"
    author: "{presenter}"
    body: "We showed {contact} the {component} and the {feature}, for {crm}. {prospect} Their main question was this: {question} {reaction} {buyer} {next_move}"
  about: [crm]
  facts: {venue: "{Coined}", minutes: "{25-120}"}
  next:
    - {to: quote_sent, chance: 0.8, hours: [2, 25], late: 0.2}
    - {to: deal_lost, chance: 0.1, hours: [5, 30]}
  also: [{to: discount_agreed, chance: 0.2, hours: [0.3, 2]}]

discount_agreed:
  cast: {approver: director}
  draw: {floor: "floor price {20-39},{100-999} euros"}
  by: [seller, approver]
  home: {new: message}
  set:
    channel: direct
    sender: "{approver}"
    to: ["{seller}"]
    visible_to: ["{seller}", "{approver}"]
    secrets: ["{floor}"]
    text: "{seller.name}, for {customer} ({crm}) you have a {floor} over the whole term. Keep it between us. {next_move}"
  about: [crm]
  facts: {customer: "{customer}", approval: "{hash}"}

quote_sent:
  by: [seller]
  home: {new: mail}
  set:
    from: "{seller}"
    to: ["{address}"]
    subject: "Our offer for {customer}"
    body: "Dear {contact}, thank you for your time. With the {component} it comes to {value} euros a year. {terms} {pitch} Our reference is {crm}. {signoff}, {seller.full}"
  about: [crm]
  facts: {amount: "{value}", quote_number: "{10000-99999}"}
  next: [{to: deal_proposed, hours: [0.05, 1]}]
  also: [{to: quote_chased, chance: 0.7, hours: [8, 30], late: 0.15}]

deal_proposed:
  by: [seller]
  home: {revised: crm}
  set: {stage: Proposal}
  facts: {customer: "{customer}", likelihood: "{10-90}"}
  next:
    - {to: deal_won, chance: 0.45, hours: [32, 70]}
    - {to: deal_lost, chance: 0.35, hours: [32, 70]}

quote_chased:
  by: [seller]
  home: {revised: crm}
  set: {notes: "Rang {contact} about the offer. {reaction}"}
  facts: {customer: "{customer}", extension: "{100-999}"}

deal_lost:
  by: [seller]
  home: {revised: crm}
  set: {stage: Closed Lost}
  facts: {customer: "{customer}", rival: "{Coined}"}

deal_won:
  by: [seller]
  home: {revised: crm}
  set: {stage: Closed Won}
  facts: {customer: "{customer}", contract: "{10000-99999}"}
  also: [{to: win_announced, chance: 0.8, hours: [0.1, 2]}]
  begins: [{to: first_invoice, hours: [2, 15]}]

win_announced:
  by: [seller]
  home: {new: message}
  set: {channel: wins, sender: "{seller}", text: "{customer} have signed, at {value} euros a year. {prospect} Thanks to {presenter.name} for the demo."}
  about: [crm]
  facts: {customer: "{customer}", seats: "{5-900}"}

first_invoice:
  event: invoice_issued
  cast: {clerk: finance}
  by: [clerk]
  home: {new: crm}
  set:
    {title: "First invoice for {customer}", type: account, account: "{customer}", owner: "{clerk}", amount: "{value}", health: healthy, notes: "For the contract in {crm}. {terms} {billing}"}
  facts: {customer: "{customer}", invoice: "{100000-999999}"}
  next:
    - {to: invoice_paid, chance: 0.6, hours: [10, 40]}
    - {to: invoice_overdue, chance: 0.4, hours: [40, 50]}

invoice_issued:
  opens: {per_person: 0.09}
  cast: {clerk: finance}
  draw: {customer: "{client}", contact: "{Given}", address: "{contact.lower}@{customer.lower}.example", value: "{300-9500}"}
  by: [clerk]
  home: {new: crm}
  set:
    {title: "Invoice for {customer}", type: account, account: "{customer}", owner: "{clerk}", amount: "{value}", health: healthy, notes: "For the {feature} and the {feature}. Our contact is {contact}, at {address}. {terms} {billing}"}
  facts: {customer: "{customer}", invoice: "{100000-999999}", amount: "{value}"}
  next:
    - {to: invoice_paid, chance: 0.6, hours: [10, 40]}
    - {to: invoice_overdue, chance: 0.4, hours: [40, 50]}

invoice_overdue:
  by: [clerk]
  home: {revised: crm}
  set: {health: watch}
  facts: {amount: "{value}", ledger_line: "{1000-9999}"}
  next: [{to: invoice_paid, chance: 0.8, hours: [12, 50]}]
  also: [{to: reminder_sent, chance: 0.7, hours: [1, 9], late: 0.15}]

reminder_sent:
  by: [clerk]
  home: {new: mail}
  set:
    from: "{clerk}"
    to: ["{address}"]
    subject: "Reminder: {value} euros from {customer}"
    body: "Dear {contact}, our invoice {crm} was not paid on time. {billing} If the money is on its way, please ignore this. {signoff}, {clerk.full}"
  about: [crm]
  facts: {amount: "{value}", notice: "{10000-99999}"}

invoice_paid:
  by: [clerk]
  home: {revised: crm}
  set: {health: healthy}
  facts: {amount: "{value}", transfer: "{hash}"}
