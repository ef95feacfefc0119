fields:
  title: {type: string, required: true}
  body: {type: string}
  type: {type: string}
  space: {type: string}
  labels: {type: list}
version: version
on_create: {author: "{actor}"}
on_update: {edited_by: "{actor}"}
verbs:
  create:
    description: Publish a new page.
    action: create
    args:
      title: {type: string, required: true}
      body: {type: string, required: true}
      space: {type: string}
    set: {title: "{title}", body: "{body}", space: "{space}"}
    event: page_created
  edit:
    description: Replace a page's text. Refused if the page has changed since the version you name.
    action: update
    args:
      version: {type: integer, required: true, description: The version you read; 1 if the page shows none.}
      body: {type: string, required: true}
      title: {type: string}
    require: {version: "{version}"}
    set: {body: "{body}", title: "{title}"}
    event: page_edited
