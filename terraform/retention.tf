locals {
  days = {
    attachments = var.attachment_days
    spills      = coalesce(var.spill_days, var.attachment_days)
  }

  tenant_days = { for tenants, ages in var.tenant_ages : tenants => {
    attachments = ages.attachment_days
    spills      = coalesce(ages.spill_days, ages.attachment_days)
  } }

  # The days of each rule, by its key prefix.
  rule_days = merge(
    { for area, days in local.days : "v1/${area}/" => days },
    [for tenants, by_area in local.tenant_days : {
      for area, days in by_area : "v1/${area}/${endswith(tenants, "*") ? trimsuffix(tenants, "*") : "${tenants}/"}" => days
    }]...
  )

  retention_policy = jsonencode(merge(
    { attachmentDays = local.days.attachments, spillDays = local.days.spills },
    length(var.tenant_ages) == 0 ? {} : {
      tenants = { for tenants, days in local.tenant_days : tenants => { attachmentDays = days.attachments, spillDays = days.spills } }
    },
  ))
}

resource "aws_s3_bucket_lifecycle_configuration" "this" {
  bucket = aws_s3_bucket.this.id

  # These are the rules, ids included, that `pannier retention set
  # --bucket-rules` installs, so neither adds a second set.
  dynamic "rule" {
    for_each = { for prefix, days in local.rule_days : prefix => days if days > 0 }

    content {
      id     = "pannier-${substr(sha256(rule.key), 0, 16)}"
      status = "Enabled"

      filter {
        prefix = rule.key
      }

      expiration {
        days = rule.value
      }
    }
  }

  # Pannier makes no multipart uploads, but an interrupted mirroring tool leaves them.
  rule {
    id     = "abort-incomplete-uploads"
    status = "Enabled"

    filter {}

    abort_incomplete_multipart_upload {
      days_after_initiation = 7
    }
  }

  # The shortest rule acts, so a longer age would only seem to keep a tenant's content.
  lifecycle {
    precondition {
      condition = alltrue(flatten([for prefix, days in local.rule_days : [
        for wider, limit in local.rule_days : limit == 0 || (days != 0 && days <= limit) if startswith(prefix, wider)
      ]]))
      error_message = "In tenant_ages, no attachment_days or spill_days may be longer than the store's, or than that of a prefix that covers the tenant."
    }
  }
}

resource "aws_s3_object" "policy" {
  bucket       = aws_s3_bucket.this.id
  key          = local.policy_key
  content      = local.retention_policy
  content_type = "application/json"

  # This shows a change made elsewhere as drift. Under KMS the ETag is no digest.
  etag = var.kms_key_arn == null ? md5(local.retention_policy) : null

  # Nodes must not count on a longer age until the rules allow it.
  depends_on = [
    aws_s3_bucket_lifecycle_configuration.this,
    aws_s3_bucket_server_side_encryption_configuration.this,
  ]
}
