mock_provider "aws" {
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
}

variables {
  bucket = "agents"
}

run "defaults" {
  command = plan

  assert {
    condition     = aws_s3_object.policy.key == "v1/policy.json" && aws_s3_object.policy.content == "{\"attachmentDays\":30,\"spillDays\":30}"
    error_message = "The stored policy is not 30 days for both areas."
  }

  assert {
    condition = {
      for rule in aws_s3_bucket_lifecycle_configuration.this.rule : rule.filter[0].prefix => rule.expiration[0].days if length(rule.expiration) > 0
    } == { "v1/attachments/" = 30, "v1/spills/" = 30 }
    error_message = "The rules must expire both areas at 30 days, and nothing else."
  }

  assert {
    condition = alltrue([
      aws_s3_bucket_public_access_block.this.block_public_acls,
      aws_s3_bucket_public_access_block.this.block_public_policy,
      aws_s3_bucket_public_access_block.this.ignore_public_acls,
      aws_s3_bucket_public_access_block.this.restrict_public_buckets,
    ])
    error_message = "The bucket is not private."
  }

  assert {
    condition     = one(aws_s3_bucket_server_side_encryption_configuration.this.rule).apply_server_side_encryption_by_default[0].sse_algorithm == "AES256"
    error_message = "The bucket is not encrypted with S3's keys."
  }

  assert {
    condition = jsondecode(aws_s3_bucket_policy.this.policy).Statement == [
      {
        Sid       = "OnlyTLS", Effect = "Deny", Principal = "*", Action = "s3:*"
        Resource  = ["arn:aws:s3:::agents", "arn:aws:s3:::agents/*"]
        Condition = { Bool = { "aws:SecureTransport" = "false" } }
      },
      {
        Sid       = "NeverOverwriteContent", Effect = "Deny", Principal = "*", Action = "s3:PutObject"
        Resource  = ["arn:aws:s3:::agents/v1/attachments/*", "arn:aws:s3:::agents/v1/spills/*"]
        Condition = { Null = { "s3:if-none-match" = "true" }, Bool = { "s3:ObjectCreationOperation" = "true" } }
      },
    ]
    error_message = "The bucket policy must demand TLS everywhere, and If-None-Match on content keys only."
  }

  assert {
    condition = { for name, policy in aws_iam_policy.this : name => [for s in jsondecode(policy.policy).Statement : s.Sid] } == {
      node    = ["Read", "List", "ReadSettings", "Create"]
      reader  = ["Read", "List", "ReadSettings"]
      sweeper = ["Read", "List", "ReadSettings", "Create", "Delete"]
    }
    error_message = "A role has a right too many or too few."
  }

  assert {
    condition     = !strcontains(output.policy_documents.node, "s3:prefix")
    error_message = "A node for all tenants must list without a condition, for which AWS documents the 404."
  }
}

run "every_option" {
  command = plan

  variables {
    attachment_days       = 0
    spill_days            = 7
    kms_key_arn           = "arn:aws:kms:eu-west-1:111122223333:key/1234abcd"
    tenants               = ["acme"]
    mirror_principal_arns = ["arn:aws:iam::111122223333:role/mover"]
  }

  assert {
    condition     = aws_s3_object.policy.content == "{\"attachmentDays\":0,\"spillDays\":7}"
    error_message = "The stored policy does not follow the variables."
  }

  assert {
    condition = {
      for rule in aws_s3_bucket_lifecycle_configuration.this.rule : rule.filter[0].prefix => rule.expiration[0].days if length(rule.expiration) > 0
    } == { "v1/spills/" = 7 }
    error_message = "An area that is kept for ever must have no rule."
  }

  assert {
    condition = alltrue([for rule in aws_s3_bucket_server_side_encryption_configuration.this.rule :
      rule.bucket_key_enabled &&
      rule.apply_server_side_encryption_by_default[0].sse_algorithm == "aws:kms" &&
      rule.apply_server_side_encryption_by_default[0].kms_master_key_id == var.kms_key_arn
    ])
    error_message = "The bucket is not encrypted with the key."
  }

  assert {
    condition = { for name, document in output.policy_documents :
      name => join(" ", flatten([for s in jsondecode(document).Statement : s.Action if s.Resource == [var.kms_key_arn]]))
      } == {
      node      = "kms:Decrypt kms:GenerateDataKey"
      node-acme = "kms:Decrypt kms:GenerateDataKey"
      reader    = "kms:Decrypt"
      sweeper   = "kms:Decrypt kms:GenerateDataKey"
    }
    error_message = "Every role must decrypt, and those that write must also make data keys."
  }

  assert {
    condition = jsondecode(output.policy_documents["node-acme"]).Statement[1].Condition.StringLike["s3:prefix"] == [
      "v1/attachments/acme/*", "v1/spills/acme/*", "v1/policy.json",
    ]
    error_message = "A tenant's node must be able to list exactly the keys it reads."
  }

  assert {
    condition     = jsondecode(aws_s3_bucket_policy.this.policy).Statement[1].Condition.ArnNotEquals["aws:PrincipalArn"] == ["arn:aws:iam::111122223333:role/mover"]
    error_message = "The mirroring role is not exempt from If-None-Match."
  }
}

run "ages_of_tenants" {
  command = plan

  variables {
    attachment_days = 0
    spill_days      = 30
    tenant_ages     = { acme = { attachment_days = 7 }, "free-*" = { attachment_days = 0, spill_days = 3 } }
  }

  assert {
    condition = jsondecode(aws_s3_object.policy.content) == {
      attachmentDays = 0, spillDays = 30
      tenants        = { acme = { attachmentDays = 7, spillDays = 7 }, "free-*" = { attachmentDays = 0, spillDays = 3 } }
    }
    error_message = "The stored policy lacks the tenants' ages."
  }

  assert {
    condition = {
      for rule in aws_s3_bucket_lifecycle_configuration.this.rule : rule.filter[0].prefix => rule.expiration[0].days if length(rule.expiration) > 0
    } == { "v1/spills/" = 30, "v1/attachments/acme/" = 7, "v1/spills/acme/" = 7, "v1/spills/free-" = 3 }
    error_message = "A tenant's rule must end in a slash, and a prefix's must not."
  }
}

run "a_tenant_that_would_outlive_its_prefix" {
  command = plan

  variables {
    tenant_ages = { "free-*" = { attachment_days = 7 }, free-x = { attachment_days = 8 } }
  }

  expect_failures = [aws_s3_bucket_lifecycle_configuration.this]
}

run "longest_names" {
  command = plan

  variables {
    bucket          = "bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb"
    attachment_days = 5
    tenants = [
      "tttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt1",
      "tttttttttttttttttttttttttttttttttttttttttttttttttttttttttttttt2",
    ]
  }

  assert {
    condition     = length(toset([for policy in aws_iam_policy.this : policy.name if length(policy.name) <= 128])) == 5
    error_message = "Policy names must be distinct and fit IAM's limit."
  }

  assert {
    condition     = jsondecode(aws_s3_object.policy.content).spillDays == 5
    error_message = "Spills must follow attachment_days unless they have their own age."
  }
}

run "bad_input" {
  command = plan

  variables {
    bucket                = "Agents/*"
    attachment_days       = 1.5
    spill_days            = -1
    kms_key_arn           = "arn:aws:kms:eu-west-1:111122223333:alias/agents"
    tenants               = ["*"]
    tenant_ages           = { "*" = { attachment_days = -1 } }
    mirror_principal_arns = ["*"]
  }

  expect_failures = [var.bucket, var.attachment_days, var.spill_days, var.kms_key_arn, var.tenants, var.tenant_ages, var.mirror_principal_arns]
}
