openapi: 3.0.3
info:
  title: Pannier
  version: "1"
  description: >-
    Keeps an AI agent's images and long tool output in a store, so that its event log holds only references.
    Replies may gain fields. Unknown fields and parameters in a request are refused.
    Every reply has an X-Request-Id, which is the request's own if it sent one.
  license: {name: Apache-2.0}
servers:
  - url: /
security:
  - token: []

paths:
  /v1/attachments:
    post:
      operationId: attach
      summary: Validate and store a batch of files, all or none
      x-right: write
      parameters:
        - $ref: "#/components/parameters/Charset"
        - $ref: "#/components/parameters/Shared"
      requestBody:
        required: true
        content:
          multipart/form-data:
            schema:
              type: object
              description: Every part with a filename is a file, in order, whatever its field is called.
              properties:
                file: {type: array, items: {type: string, format: binary}}
          application/json:
            schema:
              type: object
              required: [attachments]
              additionalProperties: false
              properties:
                attachments:
                  type: array
                  minItems: 1
                  items:
                    type: object
                    required: [base64]
                    additionalProperties: false
                    properties:
                      base64: {$ref: "#/components/schemas/Base64"}
                      name: {type: string}
                      mediaType: {$ref: "#/components/schemas/DeclaredType"}
      responses:
        "200":
          description: One item for each file, in order.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [name, ref]
                  properties:
                    name: {type: string, description: The cleaned name.}
                    ref: {$ref: "#/components/schemas/Ref"}
        default: &problem {$ref: "#/components/responses/Problem"}
    get:
      operationId: listAttachments
      summary: List the attachments that the token's session holds
      x-right: read
      parameters: &paging
        - {name: limit, in: query, description: "Return at most so many. Without it, all are returned.", schema: {type: integer, minimum: 1}}
        - {name: after, in: query, description: The cursor from the last page's Link header., schema: {type: string}}
      responses:
        "200":
          description: Newest first. What is saved or renewed between two pages moves to the front.
          headers: &next
            Link: {description: 'If there are more: <?limit=…&after=…>; rel="next". Each page lists the store again, so use large ones.', schema: {type: string}}
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [id, saved, bytes]
                  properties:
                    id: {$ref: "#/components/schemas/AttachmentId"}
                    saved: &saved {type: string, format: date-time, description: When it was last written or renewed.}
                    bytes: &count {type: integer, format: int64, minimum: 0}
        default: *problem

  /v1/attachments/{id}:
    parameters:
      - {name: id, in: path, required: true, schema: {$ref: "#/components/schemas/AttachmentId"}}
    get:
      operationId: getAttachment
      summary: Get an attachment's verified bytes
      description: Takes Range, If-Range, If-Match and If-None-Match. All but the four image types are downloads.
      x-right: read
      responses:
        "200":
          description: The bytes.
          headers:
            ETag: {required: true, description: "The id, in quotes.", schema: {type: string}}
          content: &bytes
            "*/*": {schema: {type: string, format: binary}}
        "206": {description: The ranges asked for., content: *bytes}
        "304": {description: The client has these bytes.}
        default: *problem
    delete:
      operationId: eraseAttachment
      summary: Erase an attachment, for all the tenant's sessions
      x-right: erase
      responses: &erased
        "200":
          description: What was removed, which may be nothing.
          content:
            application/json:
              schema:
                type: object
                required: [objects, bytes, oldVersions]
                properties:
                  objects: *count
                  bytes: *count
                  oldVersions:
                    type: string
                    enum: [none, remain, unknown]
                    description: Whether a versioned bucket still holds the bytes, as old versions.
        default: *problem

  /v1/links:
    post:
      operationId: makeLink
      summary: Sign short-lived links to attachments, for a browser
      description: >-
        One request gets one link, and a list gets a list in the same order. It does not check that the attachments
        are there. For a quarter of ttlSeconds, the same request of a session gets the same link from any replica.
      x-right: read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - {$ref: "#/components/schemas/LinkRequest"}
                - {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/LinkRequest"}}
      responses:
        "200":
          description: The link, or the links.
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/Link"}
                  - {type: array, items: {$ref: "#/components/schemas/Link"}}
        default: *problem

  /v1/links/{link}:
    parameters:
      - {name: link, in: path, required: true, schema: {type: string}}
    get:
      operationId: followLink
      summary: Get the attachment or thumbnail that a signed link names
      description: It takes the same headers as getAttachment. A link that has expired is FORBIDDEN.
      security: []
      responses:
        "200": {description: The bytes., content: *bytes}
        "206": {description: The ranges asked for., content: *bytes}
        "304": {description: The client has these bytes.}
        default: *problem

  /v1/stow:
    post:
      operationId: stow
      summary: Replace a document's inline media and long tool results with references
      description: Call it on what goes into the log. What it stores belongs to the token's session. What it cannot store in an outage stays inline, and is reported.
      x-right: write
      parameters:
        - {name: keepText, in: query, description: Spill nothing., schema: {type: boolean}}
        - {name: keepTools, in: query, description: A tool whose results are never spilled. Repeat it for each., schema: &strings {type: array, items: {type: string}}}
        - {name: keepCalls, in: query, description: The id of a call whose result a program reads. Repeat it for each., schema: *strings}
        - {name: threshold, in: query, description: "Spill results of more bytes than this, in place of --threshold.", schema: {type: integer, minimum: 1024}}
        - $ref: "#/components/parameters/Report"
      requestBody: &document
        required: true
        description: Any JSON document, or a stream of them as in JSON Lines, whatever its Content-Type.
        content:
          application/json: {schema: {}}
          "*/*": {}
      responses: &edited
        "200":
          description: The document, with every other byte as it was sent.
          headers:
            Pannier-Changes: {required: true, description: "The number of changes. A report lists about 1 MiB of them, routine ones last.", schema: {type: integer}}
            Pannier-Tokens: {description: "With a profile, an estimate of the request's tokens.", schema: {type: integer}}
          content:
            application/json: {schema: {}}
            application/vnd.pannier.reported:
              schema:
                type: string
                format: binary
                description: With report=true. The first line is a JSON array of Change, and all after its newline is the document.
        default: *problem

  /v1/restore:
    post:
      operationId: restore
      summary: Put a stowed document's media back
      description: Call it on what goes to the model. It renews the attachments and the locators in the document.
      x-right: read
      parameters:
        - name: profile
          in: query
          description: >-
            A preset's name, or a Profile as JSON, to fit the request to. Without it, the originals are put back.
            Cutting tools' results saves them, and so needs the right write too.
          schema: {type: string}
        - name: allowMissing
          in: query
          description: Without a profile, leave a reference that is gone or damaged in place and report it, instead of failing.
          schema: {type: boolean}
        - $ref: "#/components/parameters/Report"
      requestBody: *document
      responses: *edited

  /v1/spills:
    post:
      operationId: saveSpill
      summary: Save output under the token's session
      x-right: write
      parameters:
        - name: threshold
          in: query
          description: Leave output within the threshold unsaved, and return it as the preview.
          schema: {type: boolean}
        - $ref: "#/components/parameters/Charset"
      requestBody:
        description: The output, stored exactly whatever its Content-Type. It may be streamed in chunks.
        content:
          application/octet-stream: {schema: {type: string, format: binary}}
          "*/*": {}
      responses:
        "200":
          description: Output that was not saved has no locator and no lines.
          content:
            application/json:
              schema:
                type: object
                required: [bytes, preview]
                properties:
                  locator: {$ref: "#/components/schemas/Locator"}
                  bytes: *count
                  lines: *count
                  preview: {type: string, description: What the model gets in place of the output.}
                  lossy: {type: boolean, description: Unsaved output has U+FFFD for bytes that are not UTF-8.}
        default: *problem
    get:
      operationId: listSpills
      summary: List the spills of the token's session and its ancestors
      x-right: read
      parameters: *paging
      responses:
        "200":
          description: Newest first.
          headers: *next
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [locator, saved, storedBytes]
                  properties:
                    locator: {$ref: "#/components/schemas/Locator"}
                    saved: *saved
                    storedBytes: *count
        default: *problem

  /v1/sessions/{ns}:
    parameters: &session
      - $ref: "#/components/parameters/Namespace"
    delete:
      operationId: eraseSession
      summary: Erase the spills and attachments of the token's own session
      description: Other sessions keep what they hold of the same content.
      x-right: erase
      responses: *erased

  /v1/spills/{ns}:
    parameters: *session
    delete:
      operationId: eraseSessionOfLocator
      summary: Do the same as eraseSession
      x-right: erase
      responses: *erased

  /v1/sessions/{ns}/export:
    parameters: *session
    get:
      operationId: exportSession
      summary: Download the content of the token's session, or of an ancestor
      x-right: read
      responses: &exported
        "200":
          description: Ordinary files under attachments/ and spills/, and last index.json. A failure midway aborts the connection.
          content:
            application/zip: {schema: {type: string, format: binary}}
        default: *problem

  /v1/adopt:
    post:
      operationId: adopt
      summary: Give the token's session its own copy of all that a document names
      description: >-
        The token also needs the right read, and among its ancestors each session whose spills it adopts. It adopts all
        that it can. If any item fails, the problem's failures list those that did.
      x-right: write
      requestBody:
        description: Any text with references and locators in it, whatever its Content-Type.
        content:
          application/json: {schema: {}}
          "*/*": {}
      responses:
        "200":
          description: How many of each the session now holds.
          content:
            application/json:
              schema:
                type: object
                required: [attachments, spills]
                properties:
                  attachments: *count
                  spills: *count
                  gone: {type: array, description: The ids and locators that are not in the store., items: {type: string}}
        default: *problem

  /v1/spills/{ns}/{id}:
    parameters: &spill
      - $ref: "#/components/parameters/Namespace"
      - $ref: "#/components/parameters/SpillId"
    get:
      operationId: getSpill
      summary: Stream a spill exactly as it was saved
      description: Takes one Range, and If-Range. Each piece is verified before it is sent. A failure midway aborts the connection.
      x-right: read
      responses:
        "200":
          description: The bytes.
          content: &text
            text/plain: {schema: {type: string, format: binary}}
        "206": {description: The range asked for., content: *text}
        default: *problem
    delete:
      operationId: eraseSpill
      summary: Erase a spill of the token's own session
      x-right: erase
      responses: *erased

  /v1/spills/{ns}/{id}/page:
    parameters: *spill
    get:
      operationId: pageSpill
      summary: Read one page
      description: Give at most one of line, offset and tail.
      x-right: read
      parameters:
        - {name: line, in: query, description: Start at this line., schema: &positive {type: integer, format: int64, minimum: 1}}
        - $ref: "#/components/parameters/Offset"
        - {name: tail, in: query, description: Read so many lines at the end., schema: *positive}
        - {name: lines, in: query, description: Return at most so many lines., schema: *positive}
        - {name: forModel, in: query, description: Leave terminal escapes out of the text., schema: &flag {type: boolean}}
        - $ref: "#/components/parameters/MaxBytes"
      responses:
        "200":
          description: Following nextOffset until eof gives the whole text.
          content:
            application/json:
              schema:
                type: object
                required: [text, line, offset, nextOffset, eof]
                properties:
                  text: {type: string}
                  line: *positive
                  offset: *count
                  nextOffset: *count
                  eof: {type: boolean}
                  lossy: &lossy {type: boolean, description: The text has U+FFFD for NULs or bytes that are not UTF-8.}
        default: *problem

  /v1/spills/{ns}/{id}/search:
    parameters: *spill
    get:
      operationId: searchSpill
      summary: Find the next matching lines
      x-right: read
      parameters:
        - &pattern {name: pattern, in: query, required: true, description: An RE2 expression., schema: {type: string}}
        - &fixed {name: fixed, in: query, description: The pattern is plain text., schema: {type: boolean}}
        - &ignoreCase {name: ignoreCase, in: query, schema: {type: boolean}}
        - &word {name: word, in: query, description: Match only whole words., schema: *flag}
        - &invert {name: invert, in: query, description: Select the lines that do not match., schema: *flag}
        - &onlyMatching {name: onlyMatching, in: query, description: Give each match in place of its line., schema: *flag}
        - &asShown {name: asShown, in: query, description: "With false, match and return the stored text, with its terminal escapes.", schema: {type: boolean, default: true}}
        - &forModel {name: forModel, in: query, description: The same as asShown., schema: {type: boolean, default: true}}
        - &before {name: before, in: query, description: Lines to add before each match., schema: *count}
        - &after {name: after, in: query, description: Lines to add after each match., schema: *count}
        - {name: last, in: query, description: Give only the last so many matches., schema: *positive}
        - {name: tally, in: query, description: Count how often each distinct match occurs., schema: *flag}
        - &context {name: context, in: query, description: Lines to add before and after each match., schema: *count}
        - &maxMatches {name: maxMatches, in: query, description: Stop after so many matching lines., schema: *positive}
        - {name: count, in: query, description: Return only the number of matching lines., schema: {type: boolean}}
        - $ref: "#/components/parameters/Offset"
        - $ref: "#/components/parameters/MaxBytes"
      responses:
        "200":
          description: Searching on from nextOffset until eof finds each match once. A count has only matches, and a tally has values.
          content:
            application/json:
              schema:
                oneOf:
                  - {$ref: "#/components/schemas/Matches"}
                  - {$ref: "#/components/schemas/Tally"}
        default: *problem

  /v1/spills/search:
    get:
      operationId: searchSession
      summary: Find the next matching lines in all the spills that the token may read
      x-right: read
      parameters:
        - *pattern
        - *fixed
        - *ignoreCase
        - *word
        - *invert
        - *onlyMatching
        - *asShown
        - *forModel
        - *before
        - *after
        - *context
        - *maxMatches
        - {name: cursor, in: query, description: The cursor of the reply before., schema: {type: string}}
        - $ref: "#/components/parameters/MaxBytes"
      responses:
        "200":
          description: Searching on while there is a cursor finds each match once.
          content:
            application/json:
              schema:
                type: object
                required: [spills, matches, searched, total]
                properties:
                  spills:
                    type: array
                    description: Those with matches, newest first.
                    items:
                      type: object
                      required: [locator, lines]
                      properties:
                        locator: {$ref: "#/components/schemas/Locator"}
                        lines: {$ref: "#/components/schemas/Lines"}
                  matches: *count
                  searched: {type: integer, description: "The spills searched so far, out of total."}
                  total: *count
                  cursor: {type: string}
                  damaged: {type: array, description: Spills that could not be searched., items: {$ref: "#/components/schemas/Locator"}}
                  contextCut: *flag
                  timedOut: *flag
        default: *problem

  /v1/spills/{ns}/{id}/query:
    parameters: *spill
    get:
      operationId: querySpill
      summary: Run jq on a spill
      x-right: read
      parameters:
        - {name: query, in: query, required: true, description: A jq expression., schema: {type: string}}
        - {name: format, in: query, description: How the text is divided into records., schema: {type: string, enum: [json, lines, csv], default: json}}
        - {name: slurp, in: query, description: As jq -s., schema: *flag}
        - {name: nullInput, in: query, description: As jq -n., schema: *flag}
        - {name: raw, in: query, description: As jq -r., schema: *flag}
        - {name: compact, in: query, description: As jq -c., schema: *flag}
        - $ref: "#/components/parameters/MaxBytes"
      responses:
        "200":
          description: The results. If the query fails on any record, there is a problem instead.
          content:
            application/json:
              schema:
                type: object
                required: [text, results, cut]
                properties:
                  text: {type: string, description: The results as jq prints them.}
                  results: {type: integer, description: How many the text holds whole.}
                  cut: {type: boolean, description: "The text stops at maxBytes, and there is more."}
                  warnings: {type: array, items: {type: string}}
        default: *problem

  /v1/tools:
    get:
      operationId: listTools
      summary: List the model's tools
      x-right: read
      parameters:
        - {name: strict, in: query, description: Give schemas for the strict modes of Anthropic and OpenAI., schema: {type: boolean}}
      responses:
        "200":
          description: The tools, which are the same for every token.
          content:
            application/json:
              schema:
                type: array
                items:
                  type: object
                  required: [name, description, inputSchema]
                  properties:
                    name: {type: string}
                    description: {type: string}
                    inputSchema: {type: object, additionalProperties: true, description: A JSON Schema.}
        default: *problem

  /v1/tools/{name}:
    parameters:
      - {name: name, in: path, required: true, schema: {type: string}}
    post:
      operationId: callTool
      summary: Call one of the model's tools
      x-right: read
      requestBody:
        description: The model's arguments, of up to 64 KiB.
        content:
          application/json: {schema: {}}
          "*/*": {}
      responses:
        "200":
          description: What to give the model, also when the call failed. The blocks are those of MCP.
          content:
            application/json:
              schema:
                type: object
                required: [content, isError]
                properties:
                  isError: {type: boolean}
                  code: {type: string, description: The code of the failure.}
                  content:
                    type: array
                    items:
                      type: object
                      required: [type]
                      properties:
                        type: {type: string, enum: [text, image]}
                        text: {type: string}
                        data: {type: string, description: An image in base64.}
                        mimeType: {type: string}
        default: *problem

  /v1/usage:
    get:
      operationId: getUsage
      summary: Count the tenant's objects and stored bytes
      x-right: read
      responses:
        "200":
          description: The total, and its two parts.
          content:
            application/json:
              schema:
                type: object
                required: [objects, bytes, attachments, spills]
                properties:
                  objects: *count
                  bytes: *count
                  attachments: &tally {type: object, required: [objects, bytes], properties: {objects: *count, bytes: *count}}
                  spills: *tally
        default: *problem

  /v1/tenants/{tenant}:
    parameters: &tenant
      - {name: tenant, in: path, required: true, description: The token's own tenant., schema: {type: string}}
    delete:
      operationId: eraseTenant
      summary: Erase all the tenant's attachments and spills
      x-right: erase-tenant
      responses: *erased

  /v1/tenants/{tenant}/export:
    parameters: *tenant
    get:
      operationId: exportTenant
      summary: Download the content of all the tenant's sessions
      x-right: export-tenant
      responses: *exported

  /v1/keep:
    post:
      operationId: keep
      summary: Renew attachments and spills that are still in use
      description: It keeps all that it can. If any item fails, the problem's failures list those that did.
      x-right: write
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [items]
              additionalProperties: false
              properties:
                items: {type: array, maxItems: 1000, description: Attachment ids and locators., items: {type: string}}
      responses:
        "200":
          description: All were kept.
          content:
            application/json:
              schema: {type: object, required: [kept], properties: {kept: *count}}
        default: *problem

  /v1/messages:
    post:
      operationId: composeMessage
      summary: Store a user's files, and build the message for the log
      description: With a profile that has no vision, images are refused before anything is stored.
      x-right: write
      parameters:
        - $ref: "#/components/parameters/Shared"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                text: *strings
                attachments:
                  type: array
                  items:
                    type: object
                    required: [base64]
                    additionalProperties: false
                    properties:
                      base64: {$ref: "#/components/schemas/Base64"}
                      name: {type: string}
                      mediaType: {$ref: "#/components/schemas/DeclaredType"}
                      order: {$ref: "#/components/schemas/Order"}
                profile: {$ref: "#/components/schemas/Profile"}
      responses:
        "200":
          description: The message, which holds no bytes.
          content:
            application/json: {schema: {$ref: "#/components/schemas/Message"}}
        default: *problem

  /v1/prompts:
    post:
      operationId: buildPrompt
      summary: Turn history into a provider's list of messages
      x-right: read
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [profile, history]
              additionalProperties: false
              properties:
                profile: {$ref: "#/components/schemas/Profile"}
                history:
                  type: array
                  items:
                    type: object
                    required: [role, message]
                    additionalProperties: false
                    properties:
                      id: {type: string}
                      role: {type: string, enum: [user, assistant]}
                      message: {$ref: "#/components/schemas/Message"}
                      replaces: {type: array, description: Ids of earlier entries that this one replaces., items: {type: string}}
      responses:
        "200":
          description: The messages, within the profile's limits, and what was changed to fit them.
          content:
            application/json:
              schema:
                type: object
                required: [messages, report]
                properties:
                  messages:
                    type: array
                    description: The value of the provider's "messages", "input" or "contents".
                    items: {type: object, additionalProperties: true}
                  report: {type: array, items: {$ref: "#/components/schemas/Change"}}
        default: *problem

  /v1/limits:
    get:
      operationId: getLimits
      summary: Get the limits in force
      x-right: read
      responses:
        "200":
          description: Sizes are in bytes.
          content:
            application/json:
              schema:
                type: object
                properties:
                  maxFileBytes: *count
                  maxFiles: *count
                  maxBatchBytes: *count
                  maxJsonBytes: *count
                  maxSide: *count
                  maxPixels: *count
                  maxFrames: *count
                  maxAnimationPixels: *count
                  allowTypes: *strings
                  maxSpillBytes: *count
                  threshold: *count
                  maxPromptBytes: *count
        default: *problem

  /mcp:
    post:
      operationId: mcp
      summary: Send one Model Context Protocol message
      x-right: read
      requestBody:
        required: true
        content: &object
          application/json: {schema: {type: object, additionalProperties: true}}
      responses:
        "200": {description: The JSON-RPC response., content: *object}
        "202": {description: A notification was accepted.}
        default:
          description: A problem, or an error of the protocol's own.
          content:
            <<: *object
            application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}

  /healthz:
    get:
      operationId: live
      summary: Check that the process answers
      security: []
      responses: &health
        "200":
          description: It does.
          content:
            application/json:
              schema: {type: object, required: [status], properties: {status: {type: string, enum: [ok, degraded]}}}
        default: *problem
  /readyz:
    get:
      operationId: ready
      summary: Check that the replica should be sent requests
      description: >-
        It is 503 until the replica has reached the store, while the store refuses it, and during shutdown.
        In an outage of the store it is 200, with the status degraded.
      security: []
      responses: *health
  /metrics:
    get:
      operationId: metrics
      summary: Get Prometheus metrics
      security: []
      responses:
        "200":
          description: The metrics.
          content:
            text/plain: {schema: {type: string}}
        default: *problem
  /openapi.json:
    get:
      operationId: openapi
      summary: Get this document
      security: []
      responses:
        "200": {description: The document., content: *object}
        default: *problem

components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: >-
        Signed with HS256 and the service's secret, or by the issuer that the service trusts. The claims are tenant,
        session, ancestors (optional), rights (any of read, write, erase, erase-tenant and export-tenant), exp and sub (optional).
        Each operation's x-right is the right that it needs.

  parameters:
    Namespace:
      name: ns
      in: path
      required: true
      description: A session, as in the locator spill://{ns}/{id}. There, "_" is the token's own.
      schema: {type: string, pattern: "^(_|[A-Za-z0-9][A-Za-z0-9._-]{0,127})$"}
    SpillId: {name: id, in: path, required: true, schema: {type: string, pattern: "^[0-9a-f]{64}$"}}
    Charset:
      name: charset
      in: query
      description: Convert text from this encoding, such as shift_jis, to UTF-8 before it is stored. For files, only in multipart.
      schema: {type: string}
    Shared:
      name: shared
      in: query
      description: Store the files for the tenant, so that erasing the token's session leaves them.
      schema: {type: boolean}
    Report: {name: report, in: query, description: Put the list of changes on a line before the document., schema: {type: boolean}}
    Offset: {name: offset, in: query, description: "Start at this byte, such as a reply's nextOffset.", schema: *count}
    MaxBytes:
      name: maxBytes
      in: query
      description: The most text to return; 16,384 by default. More than 1 MiB is lowered to that.
      schema: *positive

  responses:
    Problem:
      description: A failure.
      headers:
        Retry-After: {description: "Seconds to wait, with every 503.", schema: {type: integer}}
      content:
        application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}

  schemas:
    AttachmentId: {type: string, pattern: "^sha256:[0-9a-f]{64}$"}
    Locator: {type: string, pattern: "^spill://(_|[A-Za-z0-9][A-Za-z0-9._-]{0,127})/[0-9a-f]{64}$"}
    Base64: {type: string, description: "Plain or URL-safe, padded or not, wrapped in lines, or a data: URL."}
    DeclaredType: {type: string, description: "Refuse a file of any other type. Without it, the bytes decide. Text is converted to UTF-8 from a charset that it names."}
    Order: {type: integer, minimum: 0, description: "The slot among the texts and attachments, from 0. By default, after the text."}
    Ref:
      type: object
      required: [id, mediaType, bytes]
      properties:
        id: {$ref: "#/components/schemas/AttachmentId"}
        mediaType: {type: string}
        bytes: *positive
        width: *positive
        height: *positive
    LinkRequest:
      type: object
      required: [id]
      additionalProperties: false
      properties:
        id: {$ref: "#/components/schemas/AttachmentId"}
        maxSide: {type: integer, minimum: 0, maximum: 2048, description: Serve an upright thumbnail of at most so many pixels a side.}
        original:
          type: boolean
          description: >-
            Serve the exact bytes. Otherwise a photo's location is cut out, and a video, or an image of a type that it
            cannot be cut from, is ATTACHMENT_UNSUPPORTED_TYPE.
        name: {type: string, description: "The file name to save it under. By default, its hash and its type's extension."}
        ttlSeconds: {type: integer, minimum: 0, maximum: 86400, description: "The link lasts this long, and up to a quarter longer. 900 if it is 0 or absent."}
    Link:
      type: object
      required: [path, expires]
      properties:
        path: {type: string, description: Append it to the address at which browsers reach the service.}
        url: {type: string, description: "The path under --public-url, if the service has one."}
        expires: {type: string, format: date-time}
    Message:
      type: object
      properties:
        text: *strings
        attachments:
          type: array
          items:
            type: object
            required: [ref]
            properties:
              ref: {$ref: "#/components/schemas/Ref"}
              order: {$ref: "#/components/schemas/Order"}
              name: {type: string}
    Profile:
      description: What a model takes. A preset's name, or an object whose fields override its preset's. A limit of 0 is none.
      oneOf:
        - &preset
          type: string
          enum: [anthropic, anthropic-bedrock, anthropic-vertex, bedrock-converse, gemini, gemini-vertex, openai, openai-chat, openrouter]
        - type: object
          additionalProperties: false
          properties:
            preset: *preset
            api: {type: string, enum: [anthropic, openai, openai-chat, gemini, bedrock-converse]}
            imageTypes: *strings
            animation: {type: boolean}
            maxImageBytes: *count
            maxSide: *count
            maxImages: *count
            maxPixels: *count
            maxPatches: *count
            detail: {type: string}
            flatten: *flag
            keepMetadata: *flag
            manyImages: *count
            manyMaxSide: *count
            manyCountsDocuments: {type: boolean}
            documentTypes: *strings
            maxDocumentBytes: *count
            maxFileBytes: *count
            maxDocuments: *count
            maxPages: *count
            pagesCountAsImages: *flag
            inlineTextBytes: *count
            maxRequestBytes: *count
            reserveBytes: *count
            dropStep: *count
            toolImages: *flag
            maxScreenshotSide: *count
            maxScreenshotPatches: *count
            largeModelPages: *count
            maxTokens: *count
            resultTokens: *count
            keepResults: *count
            keepTools: *strings
    Matches:
      type: object
      required: [matches]
      properties:
        matches: *count
        nextOffset: *count
        eof: *flag
        occurrences: *count
        skipped: {type: integer, description: The earlier matches that last left out.}
        contextCut: {type: boolean, description: Some lines of context did not fit.}
        timedOut: {type: boolean, description: The search stopped early. Go on from nextOffset.}
        hint: {type: string, description: Why nothing may have been found.}
        lines: {$ref: "#/components/schemas/Lines"}
    Lines:
      type: array
      items:
        type: object
        required: [line, match, text, offset]
        properties:
          line: *positive
          match: {type: boolean, description: False for context.}
          text: {type: string}
          offset: *count
          clipped: {type: boolean, description: The text is part of a long line.}
          lossy: *lossy
    Tally:
      type: object
      required: [lines, occurrences, values, distinct, nextOffset, eof]
      properties:
        lines: *count
        occurrences: *count
        distinct: *count
        untallied: {type: integer, description: "Occurrences that are in no value, because there were too many distinct ones."}
        nextOffset: *count
        eof: *flag
        values:
          type: array
          description: The most frequent first, as many as fit maxBytes.
          items:
            type: object
            required: [text, count, firstLine, lastLine]
            properties: {text: {type: string}, count: *positive, firstLine: *positive, lastLine: *positive}
    Change:
      type: object
      description: One thing that was done or found. Its position is a document and a path, or in a prompt a turn and a slot.
      required: [action, detail]
      properties:
        document: {type: integer, description: "The document's position in a stream, from 0."}
        path: {type: string, description: A JSON Pointer.}
        turn: *count
        entry: {type: string}
        slot: *count
        id: {$ref: "#/components/schemas/AttachmentId"}
        name: {type: string}
        locator: {$ref: "#/components/schemas/Locator"}
        action:
          type: string
          description: >-
            Of a stow: stowed, spilled, inline or torn. Of a restore: converted, repaired, unfixed, noted, cut, omitted,
            missing, unreadable, unsaved, counted, over or torn. More may be added.
        reasons: *strings
        code: {type: string, description: Why it could not be stored or read.}
        original: &size {type: array, description: A scaled image's width and height., items: *positive}
        sent: *size
        tokens: *count
        detail: {type: string}
    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable between releases., example: ATTACHMENT_INVALID_IMAGE}
        detail: {type: string, description: What happened and what to do.}
        preview: {type: string, description: What a model can be given of output that could not be saved.}
        failures:
          type: array
          description: The items of a keep or an adoption that failed. All others succeeded.
          items:
            type: object
            required: [item, code, detail]
            properties:
              item: {type: string}
              code: {type: string}
              detail: {type: string}
